"""Names a file by its content, so that the computer that saves it knows what to open it with."""

# The suffix, and the bytes that such a file has at an offset. DICOM is first, since its preamble may be a TIFF's.
SIGNATURES = (
    (".dcm", 128, b"DICM"),
    (".jpg", 0, b"\xff\xd8"),
    (".png", 0, b"\x89PNG"),
    (".tif", 0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    (".webp", 8, b"WEBP"),
    (".bmp", 0, b"BM"),
    (".heic", 4, (b"ftyphei", b"ftypmif1", b"ftypmsf1")),
    (".vol", 0, b"HSF-OCT"),
    (".pdf", 0, b"%PDF"),
)


def suffix_of(content: bytes) -> str:
    """Returns the suffix that suits the content. Anything unknown gets `.bin`, which no computer runs."""
    return next((suffix for suffix, offset, start in SIGNATURES if content.startswith(start, offset)), ".bin")
