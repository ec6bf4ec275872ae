"""Agglomeration: two merge loops, and the clusters that they run on.

A `Clusters` can `find` a cluster's nearest neighbour and `absorb` one cluster into another. The
loops see nothing else. `generic` serves every method, and `reciprocal` the reducible ones. Each
other module is one way to find neighbours.
"""
