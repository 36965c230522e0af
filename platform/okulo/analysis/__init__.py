"""Analysis jobs, their results, and each campaign's models."""
