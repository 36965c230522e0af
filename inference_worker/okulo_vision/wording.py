"""Marks the sentences that whoever shows them may translate."""


def translatable(text: str) -> str:
    return text
