"""Type aliases, checks of single arguments, and optional imports."""
