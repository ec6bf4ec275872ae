from fastlinkage._types import Floats, Indices

class Clusters:
    n_items: int
    n_merges: int
    search_cost: float
    def search_each(self, clusters: Indices) -> None: ...
    def merges(self) -> tuple[Indices, Floats]: ...
