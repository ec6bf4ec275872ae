"""The search for a best partition.

Each objective is bisected on its cost. A step asks whether that cost can be reached, which is a
colouring or a set cover of a few witness rows, and adds the rows that the answer misses.
"""
