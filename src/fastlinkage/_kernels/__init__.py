"""Compiled kernels: arrays in, arrays out, no validation, and no GIL.

Each package imports only from those before it: `base`, `distance`, `kdtree`, `graph`, `merge`, and
then `minimax`, `dendrogram`, `kcenter` and `solver`. A kernel reports its work through
`check_interrupt`, which is where Ctrl-C ends it.
"""
