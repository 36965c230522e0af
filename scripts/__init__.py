"""Holds the tools that install, build and check Okulo."""
