"""The ways from a problem to its merges. `plan` describes each, and chooses among them."""
