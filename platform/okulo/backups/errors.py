"""Defines the error that says why a backup was not made, or failed its test."""

from okulo.common.errors import OperatorError


class BackupError(OperatorError):
    """Carries a sentence that can be translated, and apart from it what the system said."""

    def __init__(self, sentence: str, detail: object = "") -> None:
        super().__init__(sentence, str(detail))
        self.sentence = sentence
        self.detail = str(detail)

    def __str__(self) -> str:
        return f"{self.sentence} {self.detail}".strip()
