"""From the bytes of a photograph to a result. Free of Django and Celery, so training shares it."""
