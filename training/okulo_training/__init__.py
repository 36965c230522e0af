"""Trains the networks, and exports them as bundles. Only this package and `okulo_research` import torch."""
