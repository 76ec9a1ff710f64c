"""Compiling, caching and threading Numba kernels, and the helpers that they share."""
