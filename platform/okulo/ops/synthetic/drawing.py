"""The picture that stands in for a made-up person's photograph. It says what it is."""

from functools import cache
from io import BytesIO

from PIL import Image, ImageDraw


@cache
def drawn_eye(side: str) -> bytes:
    """Draws a fundus as two discs and a caption, as a JPEG."""
    picture = Image.new("RGB", (640, 480))
    pen = ImageDraw.Draw(picture)
    pen.circle((320, 240), 230, fill="#b5532a")
    pen.circle((450 if side == "right" else 190, 170), 36, fill="#f4d9a0")
    pen.multiline_text((320, 300), "SYNTHETIC\nnot a photograph", anchor="mm", align="center", font_size=40)
    jpeg = BytesIO()
    picture.save(jpeg, "JPEG")
    return jpeg.getvalue()
