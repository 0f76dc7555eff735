"""Loaders for each evaluation's data: the public source, a local copy or the starter set."""
