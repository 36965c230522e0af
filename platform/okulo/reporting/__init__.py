"""Figures about campaigns and models."""
