"""From whatever was given as `X` to a checked `Dataset` or `Graph`.

`dataset.describe` is the way in. It has `kinds.kind_of` decide what `X` is, resolves the metric,
and makes the `Space` that the algorithms see.
"""
