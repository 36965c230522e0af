"""Turns the bytes of a photograph into a result. It is free of Django and Celery, so training shares it."""
