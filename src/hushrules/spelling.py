"""When two spellings of a column name or of a category value mean the same."""

import unicodedata


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def value_key(value: str) -> str:
    """The same for spellings of one category value."""
    return name_key(value)
