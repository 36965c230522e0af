"""Analyses images as the hybrid paper does, with no learning. It needs the train extra's libraries."""
