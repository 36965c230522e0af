"""Holds Django's settings and addresses, and finds the data folder that they are read from."""
