"""The public functions and their results.

Each opens a `Job`, has `_input` describe `X`, calls one of the packages below and wraps the answer.
"""
