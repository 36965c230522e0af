"""The sealed REST API for phones and scripts, and its client."""
