"""Runs an installation: its upgrades, backups, keys, processes and probes."""
