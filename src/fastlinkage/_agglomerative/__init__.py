"""Hierarchical clustering, from a checked dataset to its merges.

`build` collapses equal rows into a `Problem`, `plan` chooses one of the `routes` for it, and the
route runs one of the `merge_loops`. `threshold` does the same for the clusters at one height, and
`graph_hierarchy` for distances that are given along edges.
"""
