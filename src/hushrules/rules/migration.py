"""Results in format 1, which came from the thesis's search and had no rounded counts."""

from typing import Any

_ADDED = ("date", "outcomes", "steps", "left_out_columns", "left_out_outcomes", "absences")
_ADDED_SETTINGS = {
    "mining": ("search", "significance", "min_odds_ratio", "width", "adjust", "strength"),
    "privacy": ("min_sites",),
}


def read_format_1(document: dict[str, Any]) -> None:
    """Spell out what the file took for granted. A damaged one is left to later checks."""
    settings = document.get("settings")
    for section, implied in (("privacy", {"min_sites": 2}), ("mining", {"search": "thesis"})):
        if isinstance(settings, dict) and isinstance(settings.get(section), dict):
            settings[section] |= implied


def write_format_1(document: dict[str, Any]) -> None:
    """Take out what the format has no keys for, so that such a result is saved as it was read."""
    for key in _ADDED:
        document.pop(key, None)
    for section, keys in _ADDED_SETTINGS.items():
        for key in keys:
            document["settings"][section].pop(key, None)
