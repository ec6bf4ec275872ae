"""Minimax linkage: the key of two clusters is the discrete radius of their union.

Bien and Tibshirani, "Hierarchical clustering with prototypes via minimax linkage", 2011.
"""
