"""Django's settings and addresses, and the data folder that they are read from."""
