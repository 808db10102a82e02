"""Everything that needs other parties: secure primitives and the joint commands."""

from typing import TYPE_CHECKING

from hushrules.base.lazy import exports

if TYPE_CHECKING:
    from protocols.primitives import (
        Margin,
        at_least,
        best_ratio,
        bits_for,
        divide,
        percentiles,
        secure_sum,
    )
    from protocols.rehearsal import rehearse, rehearse_collaboration, rehearse_description
    from protocols.running.script import run
    from protocols.shares.party import Party

__all__ = [
    "Margin", "Party", "at_least", "best_ratio", "bits_for", "divide", "percentiles",
    "rehearse", "rehearse_collaboration", "rehearse_description", "run", "secure_sum",
]  # fmt: skip

__getattr__, __dir__ = exports(
    __name__,
    {
        "shares.party": ["Party"],
        "primitives": [
            "Margin",
            "at_least",
            "bits_for",
            "best_ratio",
            "divide",
            "percentiles",
            "secure_sum",
        ],
        "rehearsal": ["rehearse", "rehearse_collaboration", "rehearse_description"],
        "running.script": ["run"],
    },
)
