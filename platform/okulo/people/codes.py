"""The short code by which a person is known. It is free of Django."""

import uuid


def code_of(person_id: uuid.UUID) -> str:
    """What readers see in place of a name. It comes from the id, so a phone can show it offline."""
    return f"{person_id.hex[:5]}-{person_id.hex[5:10]}".upper()
