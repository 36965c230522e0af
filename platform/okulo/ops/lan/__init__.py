"""Serves a camp's own network, with no internet and no public certificate authority."""
