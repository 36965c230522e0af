"""Writes a name and a sex for other systems, which keep a family name apart from given names."""

import re

NOT_IN_A_DICOM_NAME = re.compile(r"[\x00-\x1f\\^=]")
LONGEST_DICOM_NAME = 64
DICOM_SEXES = {"female": "F", "male": "M", "other": "O"}


def family_and_given(name: str) -> tuple[str, str]:
    """Parts a name. The register doesn't say which word is the family's, so the last is taken."""
    *given, family = name.split() or [""]
    return family, " ".join(given)


def dicom_name(name: str) -> str:
    """Writes a name as `Family^Given`, within DICOM's length."""
    whole = "^".join(family_and_given(NOT_IN_A_DICOM_NAME.sub(" ", name))).removesuffix("^")
    return whole.encode(errors="replace")[:LONGEST_DICOM_NAME].decode(errors="ignore")
