"""The `okulo` command."""
