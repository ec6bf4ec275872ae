"""The linkage methods by name."""

from dataclasses import dataclass

from fastlinkage import _arguments
from fastlinkage._inputs import Dataset
from fastlinkage._kernels.lance_williams import Method as Formula
from fastlinkage._metrics import Metric


@dataclass(frozen=True)
class Method:
    name: str
    formula: Formula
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
        Method("single", Formula.SINGLE),
        Method("complete", Formula.COMPLETE),
        Method("average", Formula.AVERAGE),
        Method("weighted", Formula.WEIGHTED),
        Method("ward", Formula.WARD, needs_euclidean=True),
        Method("centroid", Formula.CENTROID, is_reducible=False, needs_euclidean=True),
        Method("median", Formula.MEDIAN, is_reducible=False, needs_euclidean=True),
        Method("minimax", Formula.MINIMAX),
    )
}


def resolve_method(name: str) -> Method:
    if isinstance(name, str) and name == "discrete_radius":
        name = "minimax"
    return METHODS[_arguments.one_of("method", name, METHODS)]
