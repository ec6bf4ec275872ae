"""From whatever was given as `X` to a checked `Dataset` or `Graph`.

`dataset.describe` is the way in. It reads the form of the rows, resolves the metric, and makes the
`Space` that the algorithms see.
"""
