# Used only from Cython.
