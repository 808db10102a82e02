"""Everything that needs other parties: secure primitives and the joint commands."""

from typing import TYPE_CHECKING

from hushrules.lazy import exports

if TYPE_CHECKING:
    from protocols.engine.arrays import bits_for
    from protocols.engine.comparison import Margin
    from protocols.engine.party import Party
    from protocols.primitives import at_least, best_ratio, percentiles, secure_sum
    from protocols.rehearsal import rehearse, rehearse_collaboration
    from protocols.script import run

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
        "engine.arrays": ["bits_for"],
        "engine.comparison": ["Margin"],
        "engine.party": ["Party"],
        "primitives": ["at_least", "best_ratio", "percentiles", "secure_sum"],
        "rehearsal": ["rehearse", "rehearse_collaboration"],
        "script": ["run"],
    },
)
