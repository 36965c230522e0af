"""Running analysis jobs: one function, called by Celery or by an embedded worker."""
