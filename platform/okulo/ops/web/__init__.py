"""Stands between the network and Django in a web process."""
