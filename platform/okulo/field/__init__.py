"""A field worker's own work: the people on their list, and the corrections that they send."""
