"""What people do with stored photographs."""

from collections.abc import Iterator
from io import BytesIO

from django.utils.translation import gettext as _
from PIL import Image

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.pictures.damage import read_stored
from okulo.screening.models import Capture
from okulo_vision.kept_image import unpack

THUMBNAIL_SIZE = (256, 256)


def open_image(reader: User, capture: Capture, index: int = 0, *, uncover: bool = False) -> bytes:
    """Gives a reader any picture of their campaigns."""
    require(reader, Ability.grade, capture.visit.campaign_id)
    return view_image(reader, capture, index, uncover=uncover)


def view_image(user: User, capture: Capture, index: int, *, uncover: bool = False) -> bytes:
    """Returns the anonymised copy as a JPEG, and records the view. A covered picture must be asked for as such.

    The caller checks permission.
    """
    if not capture.image or index >= max(capture.slices, 1):
        raise RefusedError(Refusal.not_found, _("This photograph has no viewable copy."))
    if capture.covered and not uncover:
        raise RefusedError(Refusal.conflict, _("This picture is covered, because the model saw no retina in it."))
    jpegs = _stored_jpegs(capture)
    if not jpegs:
        raise RefusedError(Refusal.conflict, _("The stored image is missing or damaged."))
    log.record(Action.IMAGE_VIEWED, user, capture.visit.campaign_id, capture.visit_id, f"capture {capture.id}")
    return jpegs[index]


def view_thumbnail(user: User, capture: Capture) -> bytes:
    """Does the same, for a copy that is just large enough to tell one picture from another."""
    image = Image.open(BytesIO(view_image(user, capture, 0)))
    image.thumbnail(THUMBNAIL_SIZE)
    small = BytesIO()
    image.save(small, "JPEG")
    return small.getvalue()


def jpegs_of(capture: Capture) -> Iterator[bytes]:
    """Yields what may go into a letter or an export: nothing, if the picture is covered or damaged.

    The caller checks permission and records the view.
    """
    if not capture.covered:
        yield from _stored_jpegs(capture)


def _stored_jpegs(capture: Capture) -> list[bytes]:
    content = read_stored(capture, "image")
    if content is None:
        return []
    return list(unpack(content)) if capture.slices else [content]
