"""Provides the `okulo` command."""
