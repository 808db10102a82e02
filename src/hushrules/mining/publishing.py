"""Publishing: the one step from a search's secret sums to the figures in the result."""

from collections.abc import Sequence

import numpy as np

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Calculator, Margin, Ratios
from hushrules.mining.leads import Found, Goal
from hushrules.rules.rule import Figure, Rule
from hushrules.statistics.guessing import open_rungs
from hushrules.study.settings import Privacy
from hushrules.study.terms import ONE_ROW, Vocabulary

_DIGIT_RADIX = 6  # three steps for two digits, and few comparisons when there are many rules


async def publish(
    calculator: Calculator,
    kind: str,
    found: Found,
    goals: Sequence[Goal],
    vocabulary: Vocabulary,
    privacy: Privacy,
    rows: int,
) -> list[Rule]:
    """Secret inputs: the rules' sums. Output and all that it reveals: P, C and base rounded down,
    and which of them are lower bounds."""
    calculator.meter.phase("publishing")
    (a, b), (known, b0) = found.sums, found.roots
    bits, fewest = (
        bits_for((rows + privacy.min_rows + 1) * ONE_ROW * 10**privacy.digits),
        privacy.min_rows * ONE_ROW,
    )
    parts, wholes = np.concatenate([b, b, b0]), np.concatenate([a, b0, known])
    bounded = np.zeros(parts.size, bool)
    if fewest:
        enough = calculator.holds(Margin(wholes - parts - fewest, bits))
        bounded = ~await calculator.open(kind, "which figures are not lower bounds", enough)
        wholes = calculator.linear(lambda p, w: np.where(bounded, p + fewest, w), parts, wholes)
    whole = 10**privacy.digits
    ratios = Ratios(parts * whole, wholes, bits)
    steps = await open_rungs(
        calculator, kind, "P, C and base", ratios, int, whole + 1, _DIGIT_RADIX
    )
    figures, terms = list(map(Figure, steps, bounded.tolist())), vocabulary.terms
    return [
        Rule.of(
            tuple(terms[term] for term in path),
            terms[goals[goal].target],
            figures[place :: len(found.rules)],
            privacy.digits,
        )
        for place, (goal, path) in enumerate(found.rules)
    ]
