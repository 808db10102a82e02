"""What the tested search may look at, and the bars that follow. All of it is public."""

from collections import Counter
from collections.abc import Sequence

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Margin, Secret
from hushrules.mining.leads import Goal
from hushrules.mining.tested.heterogeneity import differ_bits
from hushrules.mining.tested.significance import Bar, layered_level
from hushrules.mining.tested.strength import Ranking
from hushrules.privacy.spread import Spread
from hushrules.study.settings import Study, exact
from hushrules.study.terms import GRID, ONE_ROW, Vocabulary

_REVERSAL_Z_HUNDREDTHS = 196


class Scope:
    def __init__(
        self,
        study: Study,
        vocabulary: Vocabulary,
        targets: Sequence[int],
        left_out: Sequence[str],
        rows: int,
        sites: int,
        beside_counts: bool,
    ) -> None:
        """`rows` is a public bound. No rule on a column in `left_out` could have the spread.

        `beside_counts` says that the hits of a candidate that fails may be published all the same.
        """
        self.beside_counts = beside_counts
        self.settings = mining = study.mining
        self.vocabulary, self.rows = vocabulary, rows
        self.spread = Spread.of(study.privacy, sites)
        offered = {
            name: len(terms.conditions)
            for name, terms in vocabulary.columns.items()
            if terms.names and name not in mining.adjust
        }
        self.columns = [name for name in offered if name not in left_out]
        pool = [term for name in self.columns for term in vocabulary.spans[name][:-1]]
        self.goals = [Goal(target, vocabulary.beside(target, pool)) for target in targets]

        # The levels cover every rule that the study allows, whichever of them the search reaches.
        outcomes = [
            (count, [size for name, size in offered.items() if name != column])
            for column, count in Counter(map(vocabulary.column, vocabulary.outcomes(study))).items()
        ]
        self.bars = {
            length: Bar.of(
                layered_level(mining.significance, length, outcomes), rows, mining.min_odds_ratio
            )
            for length in range(1, mining.max_conditions + 1)
        }
        self.reversal = Bar(_REVERSAL_Z_HUNDREDTHS, rows)

        largest = (rows + 1) * ONE_ROW  # of any a, b or b0, and of U on their grid
        self.coverage_bits = bits_for(largest * exact(mining.min_coverage).denominator)
        self.spread_bits = bits_for(self.spread.cap * sites * ONE_ROW + 1)
        self.proportion_bits = bits_for(largest * exact(mining.min_proportion).denominator)
        self.lift_bits = bits_for(2 * largest * sum(exact(mining.min_lift).as_integer_ratio()))
        self.excess_bits = bits_for(largest // GRID)
        self.strengths = Ranking(mining.strength, largest // GRID)
        self.expected_bits = bits_for(3 * largest**2)
        self.bits = max(
            *(bar.bits for bar in (*self.bars.values(), self.reversal)),
            *(self.coverage_bits, self.spread_bits, self.proportion_bits, self.lift_bits),
            *(self.excess_bits, self.strengths.bits, self.expected_bits, differ_bits(rows, sites)),
        )

    def has_spread(self, capped: Secret) -> Margin:
        """From the sum of the sites' counts, each capped at `spread.cap` rows."""
        return Margin(capped - self.spread.needed * ONE_ROW, self.spread_bits)

    def sides(self) -> list[tuple[int, ...]]:
        """Conditions that say much the same, of which only the strongest starts a rule."""
        spans, columns = self.vocabulary.spans, self.vocabulary.columns
        return [
            tuple(spans[name][place] for place in side)
            for name in self.columns
            for side in columns[name].sides
        ]
