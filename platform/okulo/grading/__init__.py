"""The reading queue and readers' grades."""
