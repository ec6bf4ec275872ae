"""Building, cutting, walking and ordering linkage matrices."""
