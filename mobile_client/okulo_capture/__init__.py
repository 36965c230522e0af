"""The installable web app that field workers use."""
