"""The `Dendrogram` result, and what is computed from a linkage matrix alone."""
