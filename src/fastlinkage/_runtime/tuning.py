"""The constants that decide how work is done, and never whether its answer is right."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # With fewer items, the plain route is done before a sample could be measured.
    min_size_to_plan: int = 300

    # Work is counted in operations, of about a processor cycle each. This is the least for a task,
    # and about five times what it costs to wake a thread.
    work_per_task: float = 500_000
    # A larger part of a problem has all the threads to itself.
    max_size_for_one_thread: int = 1000
    # Two blocks of this many items stay in the cache while they meet.
    block_items: int = 2500
    # No sort is longer than this, since Ctrl-C cannot end one.
    edges_per_sort: int = 1 << 19

    # A route with a choice builds no larger matrix from features.
    max_matrix_bytes: float = 512 << 20
    # The matrix of this many items stays in the cache.
    cached_size: int = 1000
    # Up to this many items, the matrix and the generic algorithm are quicker than any lists.
    max_size_for_heap: int = 2000
    # With so few clusters left, the generic algorithm is done sooner than another pass would be.
    max_clusters_for_heap: int = 1200
    # A pass of complete linkage by the clusters' means must promise so many merges, since it takes
    # as long as that many columns of their matrix.
    min_merges_by_means: int = 2600
    # Borůvka's algorithm may finish on the matrix of up to this many times sqrt(n) trees, since
    # that takes linear memory.
    trees_per_root: int = 8

    # How many neighbours each item lists on the "lists", "boruvka" and "means" routes.
    list_length: int = 32
    spanning_list_length: int = 8
    means_list_length: int = 32
    # Gonzalez's traversal picks among this many of the farthest items at a time.
    shortlist: int = 512
    # Over Dask the shortlist is longer, since each costs a round trip.
    spread_shortlist: int = 8192
    # A shorter list of a graph's edges is quicker to scan than to index.
    hub_degree: int = 256
    # With `apart`, more edges than this for each item are worth a pass to find dense components.
    max_degree_apart: int = 64
    # Minimax linkage leaves its lists once they have cost this share of the plain algorithm.
    minimax_budget: float = 0.06

    # Below these, exact distances cost little more than bounds or dot products do.
    min_size_to_quantize: int = 500
    min_width_to_quantize: int = 20
    min_width_for_products: int = 64
    # Bounds are loose if they mistake a greater share of the points for one's nearest neighbour.
    # Measuring one pair costs about as much as 100 do in a tile of bounds.
    max_share_mistaken: float = 0.01
    # A filter must be able to save this many times what it takes to choose and build.
    min_filter_return: float = 3
    # A whole tile of sparse rows takes this share of their `cost`. A prefix index must beat that.
    sparse_tile_share: float = 0.4

    # A search by cells has this many centres for each root of n, and takes its cells in groups.
    centers_per_root: float = 1
    cells_per_group: int = 32
    # Gonzalez's traversal tries cells once it has this many centres.
    min_centers_for_cells: int = 8192
    # Cells get a trial only if a pass over all pairs would take this many times as long.
    min_cell_return: float = 25
    # They are used if they promise to take less than the first share of that pass's work. A search
    # for lists hands over to the pass once it has spent the second share.
    max_cell_share: float = 0.8
    cell_budget: float = 1


# Tests replace this, so that small inputs reach the code that is meant for large ones.
current = Tuning()
