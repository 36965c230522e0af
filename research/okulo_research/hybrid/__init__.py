"""The hybrid classifier for a home-made phone ophthalmoscope: selected features, two small networks, two swarms."""
