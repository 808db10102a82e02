"""Reading a site's table as the study describes it, and drafting a study from tables."""

from typing import TYPE_CHECKING

from hushrules.lazy import exports
from hushrules.reading.reader import read_table

if TYPE_CHECKING:
    from hushrules.reading.description import describe_table
    from hushrules.reading.drafting import Draft, draft_study

__all__ = ["Draft", "describe_table", "draft_study", "read_table"]

# Every party pays for each import, and a run needs only read_table.
__getattr__ = exports(
    __name__, {"drafting": ["Draft", "draft_study"], "description": ["describe_table"]}
)
