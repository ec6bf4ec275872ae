"""Replacing the tuning, so that small inputs run the code that is meant for large ones."""

from dataclasses import replace

from fastlinkage._runtime import tuning


def tune(monkeypatch, **changes):
    monkeypatch.setattr(tuning, "current", replace(tuning.current, **changes))


def reprice(monkeypatch, price):
    """Replace each fitted cost by ``price(route, term, cost)``."""
    costs = {
        kind: {
            route: {term: price(route, term, cost) for term, cost in terms.items()}
            for route, terms in routes.items()
        }
        for kind, routes in tuning.current.costs.items()
    }
    tune(monkeypatch, costs=costs)


def prefer(monkeypatch, *routes):
    """Have the planner take the first of these routes that suits the data."""
    factors = {route: 1e4 ** (1 + place) for place, route in enumerate(routes)}
    reprice(
        monkeypatch, lambda route, term, cost: cost * factors.get(route, 1e4 ** (1 + len(routes)))
    )


def shrink_pieces(monkeypatch):
    # The planner chooses as if there were a hundred times the rows.
    def price(route, term, cost):
        return cost * (
            1 if term == "call" else 1e4 if term.endswith(("pairs", "distances")) else 100
        )

    reprice(monkeypatch, price)
    tune(
        monkeypatch,
        least_to_plan=8,
        work_per_task=2000,
        most_for_one_thread=12,
        block_items=40,
        edges_per_sort=50,
        most_matrix_bytes=4000,
        cached_size=20,
        heap_size=10,
        list_length=18,
        spanning_list_length=1,
        means_list_length=2,
        shortlist=6,
        least_size_to_quantize=8,
        least_width_to_quantize=4,
        least_width_for_products=6,
        least_filter_return=0,
        sparse_tile_share=1e9,
    )
