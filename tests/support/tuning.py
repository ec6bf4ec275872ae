from fastlinkage._agglomerative import plan, threshold
from fastlinkage._agglomerative.routes import levels, parts, shortcuts
from fastlinkage._neighbors import all_pairs, farthest_first, filters, kdtree, radius_graph
from fastlinkage._runtime import job


def shrink_pieces(monkeypatch):
    """Shrink tasks, blocks and lists, so that small inputs run the code meant for large ones."""
    monkeypatch.setattr(job, "WORK_PER_TASK", 2000)
    monkeypatch.setattr(all_pairs, "BLOCK_ITEMS", 40)
    monkeypatch.setattr(plan, "LIST_LENGTHS", (9, 9))
    monkeypatch.setattr(plan, "CACHED_SIZE", 20)
    monkeypatch.setattr(plan, "TREE_LIST_LENGTH", 1)
    monkeypatch.setattr(plan, "MEANS_LIST_LENGTH", 2)
    monkeypatch.setattr(plan, "MOST_MATRIX_BYTES", 4000)
    monkeypatch.setattr(levels, "HEAP_SIZE", 10)
    monkeypatch.setattr(shortcuts, "LEAST_DIMENSION_FOR_PRODUCTS", 6)
    monkeypatch.setattr(kdtree, "WORK_PER_TASK", 2000)
    monkeypatch.setattr(filters, "LEAST_DIMENSION", 4)
    monkeypatch.setattr(filters, "LEAST_SIZE", 8)
    monkeypatch.setattr(threshold, "LEAST_TO_SPLIT", 8)
    monkeypatch.setattr(parts, "MOST_FOR_ONE_THREAD", 12)
    monkeypatch.setattr(radius_graph, "EDGES_PER_SORT", 50)
    monkeypatch.setattr(radius_graph, "TREE_PRICE", kdtree.Price(10))
    monkeypatch.setattr(kdtree, "LEAST_SIZE", 16)
    monkeypatch.setattr(farthest_first, "LEAST_FOR_TREE", 20)
    monkeypatch.setattr(filters, "LEAST_RETURN", 0)
    monkeypatch.setattr(farthest_first, "SHORTLIST", 6)
