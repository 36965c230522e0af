"""The register: who people are, checking their details, finding them, and noticing duplicates."""
