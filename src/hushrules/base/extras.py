"""Libraries that only some users need."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hushrules.base.errors import InputError


@contextmanager
def extra(name: str, purpose: str) -> Iterator[None]:
    """Around the imports that this extra provides."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the {name} extra, and {error.name or 'it'} is missing. "
            f'Install it with: {shlex.quote(sys.executable)} -m pip install "hushrules[{name}]"'
        ) from None
