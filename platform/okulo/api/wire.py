"""What the server and its Python client must agree on. Free of Django."""

from uuid import UUID

from okulo_vision.photo import MAX_BYTES

SEALED_TYPE = "application/vnd.okulo.sealed"
CLOCK_HEADER = "X-Device-Time"
LARGEST_DOCUMENT = 16_384
LARGEST_CAPTURE = MAX_BYTES + LARGEST_DOCUMENT
MOST_IDS_ASKED = 200


def station_key_context(campaign: UUID) -> str:
    """Names what a station seals its own key as, so that only its campaign's devices can have it opened."""
    return f"station-key/{campaign}"
