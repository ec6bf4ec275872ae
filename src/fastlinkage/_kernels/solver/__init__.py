"""Colouring and set cover, which decide whether a cost can be reached."""
