"""Gaussian-process search over learning rate, head width and dropout, on features that are computed once."""
