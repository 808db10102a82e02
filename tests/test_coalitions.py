"""What t parties hold together of each dealing, by linear algebra on the shares that they got.

A sharing is linear. So if the t shares of a coalition have full rank beside the secrets, no
combination of them is tied to a secret. Chance fails one of these checks less than once in 10^12.
"""

import json
import sys
from collections import defaultdict
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from harness import TESTS, run
from hushrules.base.limits import threshold
from protocols.shares import bits, shamir
from protocols.shares.arrays import integer_field
from protocols.shares.quiet_mpyc import finfields
from protocols.shares.site_links import LinksToParties


def rank(rows, prime):
    rows, found = [np.array(row, object) % prime for row in rows], 0
    while rows:
        if (pivot := rows.pop()).any():
            at = np.flatnonzero(pivot)[0]
            rows, found = [(row * pivot[at] - pivot * row[at]) % prime for row in rows], found + 1
    return found


def random_shares(shares, secrets, prime):
    """How many parties' worth of randomness these shares hold, given the secrets."""
    known = [*secrets, np.ones(len(secrets[0]), int)]
    rows = [row for own in shares for row in own]
    return (rank(rows + known, prime) - rank(known, prime)) / len(secrets)


def secrets_of(shares, prime):
    everyone = range(len(shares))
    if prime > 2:
        weights = shamir.lagrange(finfields.GF(prime), everyone)
        return np.tensordot(np.array(weights, object), np.array(shares, object), 1) % prime
    planes = np.array(shares, np.uint8)
    k = planes.shape[1]
    return bits._weighted_sum(bits._weights(everyone, k), np.concatenate(planes), k)


def hides_from_every_coalition(shares, prime):
    colluders, secrets = threshold(len(shares)), secrets_of(shares, prime)
    return all(
        random_shares(c, secrets, prime) == colluders for c in combinations(shares, colluders)
    )


@pytest.fixture(scope="module", params=[4, 5])
def records(request, tmp_path_factory):
    folder, parties = tmp_path_factory.mktemp("dealings"), request.param
    run(sys.executable, TESTS / "programs" / "record_dealings.py", f"-M{parties}", cwd=folder)
    return [json.loads((folder / f"dealings{i}.json").read_text()) for i in range(parties)]


def dealings(records, *stages):
    """For each call in these stages: its field's characteristic, and each dealer's shares."""
    calls = defaultdict(list)
    for name in records[0]["shares"]:
        stage, label, kind, _ = name.split()
        if stage in stages:
            prime = records[0]["prime"] if kind == "prime" else 2
            calls[label, prime].append([record["shares"][name] for record in records])
    assert calls
    return [(prime, dealt) for (_, prime), dealt in calls.items()]


@pytest.mark.parametrize("stage", ["sum", "product", "comparison", "conversion"])
def test_no_coalition_learns_from_a_dealing(records, stage):
    for prime, dealt in dealings(records, stage):
        assert all(hides_from_every_coalition(shares, prime) for shares in dealt)


def test_some_honest_dealer_refreshes_every_coefficient_of_a_verdict(records):
    colluders = threshold(len(records))
    (zeros,) = (
        dealt
        for _, dealt in dealings(records, "comparison")
        if not any(secrets_of(shares, 2).any() for shares in dealt)
    )
    assert len(zeros) > colluders
    assert all(random_shares(shares, secrets_of(shares, 2), 2) == 2 * colluders for shares in zeros)


def test_each_conversion_of_one_verdict_has_a_new_mask_from_an_honest_dealer(records):
    masks = [
        [secrets_of(shares, 2)[0] for shares in dealt]
        for prime, dealt in dealings(records, "conversion")
        if prime == 2
    ]
    first, second = masks
    assert len(first) == len(second) > threshold(len(records))
    assert rank([*first, *second, np.ones(len(first[0]), int)], 2) == 2 * len(first) + 1


def test_pieces_and_concurrent_coroutines_derive_no_block_twice(records):
    blocks = [block for record in records for block in record["blocks"]]
    assert len(set(blocks)) == len(blocks) > 5000


@pytest.mark.parametrize("parties", range(3, 10))
def test_no_coalition_learns_from_a_sites_shares(parties):
    field, sent = integer_field(20, parties), []
    link = SimpleNamespace(send=lambda label, payload: sent.append(payload))
    values = np.arange(8, dtype=object) ** 2
    LinksToParties(dict.fromkeys(range(parties), link), None).share(field, values, to_add=False)
    shares = [[shamir.decode(payload, field.byte_length)] for payload in sent]
    assert secrets_of(shares, field.modulus).tolist() == [values.tolist()]
    assert hides_from_every_coalition(shares, field.modulus)


@pytest.mark.parametrize("bits", [2, 20, 3000])
def test_an_element_is_drawn_with_64_spare_bits(bits):
    field = integer_field(bits, 3)
    assert 8 * shamir.drawn_size(field, 1) >= field.modulus.bit_length() + 64
