"""The calls with which a staff token does what the dashboard does, a module for each subject."""
