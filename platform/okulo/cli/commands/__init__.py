"""Holds a module for each command, imported only when it runs. Its `run` returns the exit status."""
