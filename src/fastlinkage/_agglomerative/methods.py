"""The linkage methods by name."""

from dataclasses import dataclass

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

    def overflow_error(self, name: str = "X") -> ValueError:
        return ValueError(
            f"{self.name} heights of {name} are outside the range of float64: rescale {name}"
        )

    def check(self, dataset: Dataset) -> None:
        self.check_metric(dataset.metric)

    def check_metric(self, metric: Metric | None) -> None:
        if self.needs_euclidean and metric and (metric.function or metric.name != "euclidean"):
            raise ValueError(
                f'method="{self.name}" is defined only for Euclidean distance, not {metric.name}: '
                'use metric="euclidean", or a method such as "average"'
            )


METHODS = {
    method.name: method
    for method in (
        Method("single", Linkage.SINGLE),
        Method("complete", Linkage.COMPLETE),
        Method("average", Linkage.AVERAGE),
        Method("weighted", Linkage.WEIGHTED),
        Method("ward", Linkage.WARD, needs_euclidean=True),
        Method("centroid", Linkage.CENTROID, is_reducible=False, needs_euclidean=True),
        Method("median", Linkage.MEDIAN, is_reducible=False, needs_euclidean=True),
        Method("minimax", Linkage.MINIMAX),
    )
}


def resolve_method(name: str) -> Method:
    if isinstance(name, str) and name == "discrete_radius":
        name = "minimax"
    return METHODS[arguments.one_of("method", name, METHODS)]
