"""What a tree remembers of how it was built, and the questions that depend on it."""

import pickle
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastlinkage._input.arrays import is_sparse
from fastlinkage._input.dataset import values_of
from fastlinkage._input.edge_list import EdgeList
from fastlinkage._input.kinds import as_given, is_precomputed
from fastlinkage._kernels.dendrogram.linkage_matrix import highest_within
from fastlinkage._util.errors import InputError, Remedy
from fastlinkage._util.types import Data, Floats, MetricLike


class Origin(NamedTuple):
    """The defaults are those of a bare linkage matrix. The fields are a pickle's keys."""

    method: str | None = None
    metric: MetricLike = None
    parameters: Mapping[str, Any] = {}
    n_columns: int | None = None  # of the features
    n_components: int = 1  # of the graph, as far as is known
    is_constrained: bool = False  # by connectivity

    def to_state(self) -> dict[str, Any]:
        """A function that another process could not find is left out, so that the tree opens."""
        if callable(self.metric) and not _is_importable(self.metric, self.parameters):
            return self._replace(metric=None, parameters={})._asdict()
        return self._asdict()

    def measure(
        self, X: Data, metric: MetricLike, parameters: dict[str, Any]
    ) -> tuple[Data, MetricLike, dict[str, Any]]:
        """`X`, read if that was needed; and its metric and parameters, by default the tree's."""
        if metric is not None or self.method is None or isinstance(X, EdgeList):
            return X, metric, parameters
        if not is_sparse(X):
            X = as_given(X, self.metric)
        shape = X.shape if is_sparse(X) else values_of(X).shape
        is_square = len(shape) == 2 and shape[0] == shape[1]
        if self.metric is None or is_precomputed(self.metric):
            if self.metric is not None and (is_square or len(shape) == 1):
                return X, self.metric, parameters
            source = "given distances" if self.metric else "a function that its pickle lacks"
            raise InputError(
                f"the tree was built from {source}, so it cannot say how to measure these rows",
                Remedy("", 'name their metric, such as metric="euclidean"'),
            )
        if len(shape) == 1 and not X.is_series and X.values.dtype != object:
            return X, None, parameters
        # A square of another width than the features may hold their distances.
        if is_square and shape[1] != self.n_columns:
            return X, None, parameters
        return X, self.metric, {**self.parameters, **parameters}


def _is_importable(function: object, parameters: Mapping[str, Any]) -> bool:
    try:
        return b"__main__" not in pickle.dumps((function, parameters))
    except (pickle.PicklingError, AttributeError, TypeError):
        return False


def count_pieces(Z: Floats) -> int:
    """The clusters that are left when no merge at infinite height is made."""
    return 1 + int(np.count_nonzero(np.isinf(highest_within(Z))))


def infinite_cut_error(Z: Floats, k: float, origin: Origin, name: str = "k") -> InputError:
    count = count_pieces(Z)
    remedies = [
        Remedy("To keep the pieces", f"pass {name}={count} or more", f"pass -k {count} or more")
    ]
    if origin.is_constrained:
        remedies.append(Remedy("To join them", "add edges between them to connectivity"))
    else:
        if origin.n_components <= k and origin.method != "single":
            remedies.append(
                Remedy(
                    "If only the pairs that are present should count",
                    'cluster with missing="ignore"',
                    "pass --missing ignore",
                )
            )
        remedies.append(
            Remedy(
                "If an absent pair is some distance d apart",
                "cluster with missing=d",
                "pass --missing d",
            )
        )
    return InputError(
        f"the tree falls into {count:,} pieces that are infinitely far apart, so {k:g} "
        f"{'cluster' if k == 1 else 'clusters'} would be arbitrary",
        *remedies,
    )
