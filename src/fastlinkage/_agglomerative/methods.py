"""The linkage methods, with the traits by which the routes know them."""

from dataclasses import dataclass

from fastlinkage._input.callables import limit_for_sums
from fastlinkage._input.dataset import Dataset
from fastlinkage._input.metrics import Metric
from fastlinkage._kernels.base.lance_williams import Linkage
from fastlinkage._util import arguments


@dataclass(frozen=True)
class Method:
    name: str
    linkage: Linkage
    # No merge brings a cluster closer to another than its nearer part was, so heights only rise.
    is_reducible: bool = True
    needs_euclidean: bool = False
    # The distance of two clusters is the least, the greatest or a mean of those between members.
    is_single: bool = False
    is_complete: bool = False
    is_mean: bool = False
    # That mean gives each member the same weight.
    weighs_members: bool = False
    # The distance grows with the sizes of the clusters, even if they are single points.
    grows_with_size: bool = False
    # Each cluster has a central member, and the distance is the union's radius around it.
    has_prototypes: bool = False

    @property
    def folds_pairs(self) -> bool:
        """Whether it needs only the distances between members, so that some may be absent."""
        return self.is_single or self.is_complete or self.is_mean

    @property
    def follows_from_members(self) -> bool:
        """Otherwise it is known only by its update formula, which needs the matrix."""
        return self.folds_pairs or self.needs_euclidean or self.has_prototypes

    def overflow_error(self, name: str = "X") -> ValueError:
        return ValueError(
            f"{self.name} heights of {name} are outside the range of float64: rescale {name}"
        )

    def check(self, dataset: Dataset) -> None:
        self.check_metric(dataset.metric)
        if self.is_mean and dataset.has_function:
            limit_for_sums(dataset.space)

    def check_metric(self, metric: Metric | None) -> None:
        if self.needs_euclidean and metric and (metric.function or metric.name != "euclidean"):
            raise ValueError(
                f'method="{self.name}" is defined only for Euclidean distance, not {metric.name}: '
                'use metric="euclidean", or a method such as "average"'
            )


METHODS = {
    method.name: method
    for method in (
        Method("single", Linkage.SINGLE, is_single=True),
        Method("complete", Linkage.COMPLETE, is_complete=True),
        Method("average", Linkage.AVERAGE, is_mean=True, weighs_members=True),
        Method("weighted", Linkage.WEIGHTED, is_mean=True),
        Method("ward", Linkage.WARD, needs_euclidean=True, grows_with_size=True),
        Method("centroid", Linkage.CENTROID, is_reducible=False, needs_euclidean=True),
        Method("median", Linkage.MEDIAN, is_reducible=False, needs_euclidean=True),
        Method("minimax", Linkage.MINIMAX, has_prototypes=True),
    )
}


def resolve_method(name: str) -> Method:
    if isinstance(name, str) and name == "discrete_radius":
        name = "minimax"
    return METHODS[arguments.one_of("method", name, METHODS)]
