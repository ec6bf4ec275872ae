"""Filters, which rule out far pairs for less than it takes to measure them."""
