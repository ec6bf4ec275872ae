"""Filters, which rule out far pairs for less than it takes to measure them.

Dense rows are quantized to 16 bits and projected to 8, fingerprints are folded, and sparse rows are
indexed by their prefixes. `Filtered` puts such lower bounds in front of a space.
"""
