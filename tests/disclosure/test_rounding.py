"""The steps of counts and the round percentiles, against a plain reading."""

import json
import random
import sys
from types import SimpleNamespace

import awkward_columns as awkward
import pytest

import brute_force
from harness import run
from hushrules.base.limits import MAX_PARTIES, MAX_ROWS, MAX_SITES
from hushrules.base.meter import Meter
from hushrules.privacy.rounding import Ladder
from hushrules.statistics.clear import ClearCalculator, finish
from hushrules.statistics.counts import open_row_count
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.percentiles import values_needed
from hushrules.study.settings import Privacy


def plain_percentiles(columns, min_rows):
    known = {name: [x for x in values if x is not None] for name, values in columns.items()}
    return {
        name: [brute_force.percentile(values, q, min_rows) for q in awkward.PERCENTS]
        for name, values in known.items()
    }


@pytest.mark.parametrize("min_rows", [1, 2, 5, 12])
def test_round_percentiles_of_awkward_values(min_rows):
    for seed, count in enumerate([values_needed(min_rows), 37, 50, 99]):
        columns = awkward.awkward_columns(seed + 10 * min_rows, count)
        joint = Joint.pooled([awkward.table_of(columns, site, 3) for site in range(3)])
        assert finish(awkward.find(joint, columns, min_rows)) == plain_percentiles(
            columns, min_rows
        )


def test_real_parties_find_the_same_and_their_ledger_follows_from_the_answer():
    mixed, first, second = json.loads(run(sys.executable, awkward.__file__, "-M3").stdout)
    assert mixed["found"] == plain_percentiles(awkward.awkward_columns(0, 40), 5)
    assert first["found"] == plain_percentiles(awkward.lookalike(1), 5)
    assert first["ledger"]
    assert first == second


@pytest.mark.parametrize("digits", [1, 2, 3, 9])
@pytest.mark.parametrize("min_rows", [1, 5, 7, 1000])
def test_every_count_is_on_one_step_at_least_min_rows_wide(min_rows, digits):
    privacy, rng = Privacy(min_rows=min_rows, digits=digits), random.Random(0)
    ladder, total = Ladder.of_counts(privacy), Ladder.of_total(privacy)
    edges = [min_rows * 10**power + off for power in range(7) for off in (-1, 0, 1)]
    for count in [0, *edges, *(int(10 ** rng.uniform(0, 9)) for _ in range(200))]:
        index = ladder.index_of(count)
        low, high = ladder.step(index)
        assert (low, high) == brute_force.step(count, privacy)
        assert high - low >= min_rows
        assert ladder.index_of(high) == index + 1
        floor = count - count % (2 * min_rows)
        assert total.step(total.index_of(count)) == (floor, floor + 2 * min_rows)


class Watched(ClearCalculator):
    """Makes as many guesses at once as the default engine, and keeps every verdict."""

    largest_radix = 2048

    def __init__(self):
        super().__init__(Meter())
        self.verdicts = []

    def holds(self, *margins):
        assert all(bits <= COUNT_BITS for _, bits in margins)  # all that the field is sure to hold
        verdicts = super().holds(*margins)
        self.verdicts.append(verdicts.tolist())
        return verdicts


@pytest.mark.parametrize("min_rows", [1, 5, 1_000_000])
@pytest.mark.parametrize("holders", [3, 9, 50, MAX_PARTIES + MAX_SITES])
def test_the_search_for_the_total_fits_its_bits_and_shows_only_the_step(holders, min_rows):
    def search(total):
        calculator = Watched()

        async def summed(local, bits):
            return calculator.sum([total], bits)

        joint = SimpleNamespace(calculator=calculator, holders=range(holders), sum=summed)
        return finish(open_row_count(joint, "", Privacy(min_rows=min_rows))), calculator.verdicts

    most, unit = MAX_ROWS * holders, 2 * min_rows
    for total in (0, 920, 1023 * unit, 1024 * unit, 2048 * unit - 1, most // 3, most):
        (low, high), _ = seen = search(total)
        assert low <= total < high and high - low >= unit
        assert search(low) == search(min(high - 1, most)) == seen
