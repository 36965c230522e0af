"""Holds the small things that every layer shares: errors, wording, tables and files."""
