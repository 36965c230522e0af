"""Training and export of model bundles. The only package that imports torch."""
