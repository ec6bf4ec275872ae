"""Agglomeration: three merge loops, and the clusters that they run on.

A `Clusters` can `find` a cluster's nearest neighbour and `absorb` one cluster into another. The
loops see nothing else. `generic` serves every method, and `reciprocal` and `nn_chain` the reducible
ones. `scipy_chain` and `scipy_values` make the chain break ties as SciPy's does, and
`scipy_bounds` lets it search lower bounds. `farthest` measures the farthest pair of two clusters.
Each other module is one way to find neighbours.
"""
