"""These modules drive Okulo 0.1, for `make_fixtures.py`. Their imports name that version's code, and not today's."""
