"""Estimators with scikit-learn's interface."""

from fastlinkage._util.extras import optional_import

optional_import("sklearn", "sklearn", "fastlinkage.estimators")

from fastlinkage.estimators._agglomerative import AgglomerativeClustering
from fastlinkage.estimators._features import FeatureAgglomeration
from fastlinkage.estimators._hdbscan import HDBSCAN
from fastlinkage.estimators._kcenter import KCenter

__all__ = ["HDBSCAN", "AgglomerativeClustering", "FeatureAgglomeration", "KCenter"]
