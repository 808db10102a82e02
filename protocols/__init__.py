"""Everything that needs other parties: secure primitives and the joint commands."""

from typing import TYPE_CHECKING

from hushrules.base.lazy import exports

if TYPE_CHECKING:
    from protocols.primitives import at_least, best_ratio, percentiles, secure_sum
    from protocols.rehearsal import rehearse, rehearse_collaboration
    from protocols.running.script import run
    from protocols.shares.arrays import bits_for
    from protocols.shares.comparison import Margin
    from protocols.shares.party import Party

__all__ = [
    "Margin",
    "Party",
    "at_least",
    "best_ratio",
    "bits_for",
    "percentiles",
    "rehearse",
    "rehearse_collaboration",
    "run",
    "secure_sum",
]

__getattr__ = exports(
    __name__,
    {
        "shares.arrays": ["bits_for"],
        "shares.comparison": ["Margin"],
        "shares.party": ["Party"],
        "primitives": ["at_least", "best_ratio", "percentiles", "secure_sum"],
        "rehearsal": ["rehearse", "rehearse_collaboration"],
        "running.script": ["run"],
    },
)
