"""Sources of distance, and the passes over their pairs.

A `Space` fills a block of distances between numbered items. Dense rows, packed bits, sparse rows, a
given matrix and the clusters of another space are all spaces, so every algorithm serves them all.
"""
