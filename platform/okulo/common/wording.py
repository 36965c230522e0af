"""Text that Django translates later, written where Django can't be imported."""

LANGUAGES = (("en", "English"), ("fr", "Français"), ("ar", "العربية"))


def translatable(text: str) -> str:
    return text
