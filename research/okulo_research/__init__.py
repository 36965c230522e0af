"""Holds the published papers' recipes and the experiments, which `okulo train` and `okulo search` run by name.

No shipped model comes from here. This package builds on `okulo_training`, which never imports it.
"""
