"""How `care` tells the apps above it that it has worked through some people's records."""

from django.dispatch import Signal

# Sent with `people`, who are locked, once their next steps and what each of their visits led to are stored.
steps_refreshed = Signal()
