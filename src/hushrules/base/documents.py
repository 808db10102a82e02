"""Reading TOML and JSON documents into typed structures, with errors that name the key."""

import difflib
import io
import json
import re
import tomllib
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_MAGNITUDE, MAX_SETTINGS_BYTES

T = TypeVar("T")

_TYPE_NAMES = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    "`float | date`": "a number or a date",
    "`datetime`": "a date with a time",
}

# tomllib's memory grows with the square of a key's parts. Ours have at most four.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_ENDLESS_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{32}}", re.MULTILINE)
_HUGE_NUMBER = f"a number is past the limit of {MAX_MAGNITUDE:g}. Shorten it, or quote a code."


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of a TOML file that users write, where an unknown key is an error."""


def read_text(path: Path, most_bytes: int | None = MAX_SETTINGS_BYTES) -> str:
    """A file in UTF-8, or in the UTF-16 that PowerShell's > writes."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes and most_bytes + 1)
        if most_bytes and len(data) > most_bytes:
            raise InputError(
                f"{path} is over the limit of {most_bytes:,} bytes. Is it the right file?"
            )
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def parse_toml(text: str, source: str) -> dict[str, Any]:
    if endless := _ENDLESS_KEY.search(text):
        line = text.count("\n", 0, endless.end()) + 1
        raise InputError(
            f"{source}: line {line}: a key has too many parts. Put a name with dots in quotes."
        )
    try:
        document = tomllib.loads(text)
        _refuse_huge_numbers(document, source)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. Mend that line; text goes in straight quotes."
        ) from None
    except RecursionError:
        raise InputError(
            f"{source}: lists or tables are nested too deeply. Flatten them."
        ) from None
    except ValueError:  # more digits than Python converts
        raise InputError(f"{source}: {_HUGE_NUMBER}") from None
    return document


def _refuse_huge_numbers(value: object, source: str, key: str = "") -> None:
    if isinstance(value, dict):
        for name, item in value.items():
            _refuse_huge_numbers(item, source, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for item in value:
            _refuse_huge_numbers(item, source, key)
    elif isinstance(value, int) and abs(value) > MAX_MAGNITUDE:
        raise InputError(f"{source}: {key}: {_HUGE_NUMBER}")


def read_json(path: Path, what: str) -> dict[str, Any]:
    """The JSON object in a file that should hold `what`."""
    try:
        document = json.loads(read_text(path, most_bytes=None))
        if isinstance(document, dict):
            _refuse_huge_numbers(document, str(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Give {what}.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold a JSON object. Give {what}.")
    return document


def convert(raw: object, cls: type[T], source: str, key: str = "") -> T:
    """`raw` as a `cls`. `key` is where it stands in the file `source`."""
    if isinstance(raw, dict) and issubclass(cls, Section):
        for unknown in (name for name in raw if name not in cls.__struct_encode_fields__):
            raise InputError(
                f"{source}: unknown key {f'{key}.{unknown}'.lstrip('.')}. "
                + suggestion(str(unknown), cls.__struct_encode_fields__)
            )
    try:
        return msgspec.convert(raw, cls)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        where = (key + place.rstrip("`")).lstrip(".") or "the top level"
        problem = problem.replace(" | null", "").replace("Object missing required field", "add")
        problem = re.sub(r"`[\w| ]+`", lambda name: _TYPE_NAMES.get(name[0], name[0]), problem)
        raise InputError(f"{source}: {where}: {problem[0].lower()}{problem[1:]}.") from None


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of the `known` names, or else lists them."""
    names = list(known)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."


def check_format(document: Mapping[str, Any], newest: int, source: object) -> None:
    if document.get("format") not in range(1, newest + 1):
        raise InputError(
            f"{source}: format is {document.get('format')!r}, but this release reads format = "
            f"{newest}. Check the file, or upgrade hushrules if a newer release wrote it."
        )


def json_by_lines(document: Mapping[str, Any], itemised: Container[str] = ()) -> str:
    """JSON that reads and compares well: a line for each key, and for each item of `itemised`."""
    entries = []
    for key, value in document.items():
        text = json.dumps(value)
        if key in itemised and value:
            is_table = isinstance(value, dict)
            items = [json.dumps({k: value[k]})[1:-1] if is_table else json.dumps(k) for k in value]
            text = f"{text[0]}\n    " + ",\n    ".join(items) + f"\n  {text[-1]}"
        entries.append(f'  "{key}": {text}')
    return "{\n" + ",\n".join(entries) + "\n}\n"


def refuse_repeats(items: Iterable[str], key: Callable[[str], str], where: str) -> None:
    seen: dict[str, str] = {}
    for item in items:
        if not key(item):
            raise InputError(f"{where} has a blank entry. Name it or remove it.")
        if key(item) in seen:
            raise InputError(
                f'{where}: "{seen[key(item)]}" and "{item}" are the same, given twice. Drop one.'
            )
        seen[key(item)] = item
