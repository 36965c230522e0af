"""The clinical rules."""
