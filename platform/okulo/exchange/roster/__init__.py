"""Importing a roster: reading its sheet, sorting its rows against the register, and settling those in doubt."""
