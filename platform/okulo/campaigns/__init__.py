"""Campaigns, and the people and devices that work in them."""
