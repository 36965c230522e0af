"""Rebuilds the hybrid classifier for a home-made phone ophthalmoscope: selected features, two networks, two swarms."""
