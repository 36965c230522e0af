"""Serves the installable web app that field workers use."""
