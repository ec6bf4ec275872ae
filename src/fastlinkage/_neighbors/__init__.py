"""Finding near pairs in a `Space`, with a job's threads.

There are three ways: a pass over all pairs, the same pass behind a lower-bound filter of quantized
rows, and a kd-tree. Nothing here knows a linkage method or a form of input.
"""
