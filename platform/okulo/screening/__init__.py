"""Visits and their captures, as they arrived."""
