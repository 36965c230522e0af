"""Holds the keys, sealing and the store of sealed files."""
