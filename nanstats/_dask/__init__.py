"""Graphs for dask arrays. Their tasks make the same calls as users do, on one block each."""
