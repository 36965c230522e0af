"""Serving a camp's own network, with no internet and no certificate authority."""
