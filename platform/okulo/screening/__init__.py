"""Participants, visits, photographs and their analysis jobs."""
