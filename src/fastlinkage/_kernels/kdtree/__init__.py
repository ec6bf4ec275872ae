"""The kd-tree, for points of low dimension.

Searches compare reduced distances (`rdist`), such as squares, which rank pairs as the distances do.
"""
