"""Lets a view answer in its one form, whatever a caller says that it accepts."""

from collections.abc import Iterable

from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request


class AnyAccepted(DefaultContentNegotiation):
    """Django REST framework would otherwise refuse a request for a PDF or a picture before the view could give it."""

    def select_renderer(
        self,
        request: Request,  # noqa: ARG002 - named by the base class
        renderers: Iterable[BaseRenderer],
        format_suffix: str | None = None,  # noqa: ARG002
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
