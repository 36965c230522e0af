"""Searches for a learning rate, head width and dropout with a Gaussian process, on features that are computed once."""
