"""Farthest-first traversal, eccentricities and smallest enclosing balls."""
