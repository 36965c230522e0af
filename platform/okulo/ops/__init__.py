"""Running an installation: upgrades, backups, keys, processes and probes."""
