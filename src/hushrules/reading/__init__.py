"""Reading a site's table as the study describes it, and drafting a study from tables."""

from importlib import import_module
from typing import TYPE_CHECKING

from hushrules.reading.reader import read_table

if TYPE_CHECKING:
    from hushrules.reading.description import describe_table
    from hushrules.reading.drafting import Draft, draft_study

__all__ = ["Draft", "describe_table", "draft_study", "read_table"]

# Every party pays for each import, and a run needs only read_table.
_ON_DEMAND = {"Draft": "drafting", "draft_study": "drafting", "describe_table": "description"}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
