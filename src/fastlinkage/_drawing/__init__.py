"""Pictures of trees, tables and points, from plain arrays.

`groups` reads what colours the rows: clusters and annotations. `folding` chooses the merges of a
large tree that are shown. `tree`, `heatmap` and `points` each draw one kind of picture with
Matplotlib, which is imported only then. `page` writes the HTML page, and needs no library.
"""
