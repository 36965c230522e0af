"""Makes pages cross-origin isolated, so that the phone's models can use every core."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

Respond = Callable[[HttpRequest], HttpResponseBase]


def isolate(respond: Respond) -> Respond:
    """Adds the embedder policy to every response.

    Browsers give WebAssembly threads only to a page, and workers, that load nothing from elsewhere.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        response["Cross-Origin-Embedder-Policy"] = "require-corp"
        return response

    return middleware
