"""The register: who people are, finding them, and importing a roster."""
