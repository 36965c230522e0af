"""Template tags that pages load by name."""
