"""Fast, exact hierarchical clustering and k-center clustering."""

import sys as _sys
from importlib import import_module as _import_module

import lazy_loader as _lazy_loader

from fastlinkage import _moved

# These load the kernels now, so that a first call does not spend its time or its memory on that.
from fastlinkage._api import costs, graphs, kcenter, linkage

del costs, graphs, kcenter, linkage

__version__ = "0.3.0.dev0"

# The public names are listed in __init__.pyi. Each is imported when it is first used.
_public_name, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # The adapters need extras, so they stay out of `__all__`, which `import *` would load.
    if name in ("dask", "estimators", "hierarchy"):
        return _import_module(f"{__name__}.{name}")
    if name in ("AgglomerativeClustering", "FeatureAgglomeration", "HDBSCAN", "KCenter"):
        raise AttributeError(f"{name} is an estimator: from fastlinkage.estimators import {name}")
    return _public_name(name)


_moved.serve_moved_names(_sys.modules[__name__])
