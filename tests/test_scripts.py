"""`protocols.run`: prints, results, errors and the cleartext mode, in real processes."""

import json
import sys
from textwrap import dedent, indent

import numpy as np
import pytest

from harness import run
from protocols.shares.degree import checked_shape


def protocol(folder, body, *options, status=0, start="", via=()):
    """Run a protocol whose body starts at line 5."""
    (folder / "own.py").write_text(
        f"import numpy as np{start}\nimport protocols\n\nasync def own(party):\n"
        f"{indent(dedent(body).strip(), '    ')}\n"
        "protocols.run(own, {'test': 'anything'})\n"
    )
    return run(sys.executable, *via, "own.py", "-M3", *options, cwd=folder, status=status)


def test_each_party_prints_and_gets_a_result_of_its_own(tmp_path):
    body = """
        print("I am", party.index, end="")
        return await party.open("test", "the total", party.sum(party.index + 1, 8), to=1)
    """
    done = protocol(tmp_path, body, "--ledger", "ledger", "--cost", "cost")
    *prints, result = done.stdout.splitlines()
    assert sorted(prints) == [f"[party {party}] I am {party}" for party in range(3)]
    assert result == "[party 1] 6"
    entry = json.loads((tmp_path / "ledger").read_text().splitlines()[0])
    assert entry["values"] == {"from": None, "to": [1], "shape": []}
    assert json.loads((tmp_path / "cost.2").read_text())["phases"]["computing"]["sums"] == 1


def test_only_the_cleartext_mode_shows_secrets_and_finds_overflow(tmp_path):
    body = """
        total = party.sum([50], 16)
        print(await party.peek(total))
        await party.open("test", "", protocols.at_least(party, total, 0, 8))
    """
    assert "[party 0] None\n" in protocol(tmp_path, body).stdout
    done = protocol(tmp_path, body, "--clear", status=2)
    assert "[party 0] [150]\n" in done.stdout
    assert "own.py, line 7" in done.stderr and "150 is compared, but does not fit 8" in done.stderr


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("party.sum([1, 2], 8) + party.sum([1, 2, 3], 8)", ["(2,)", "(3,)"]),
        ("party.sum([0] * (2 + party.index // 2), 8)", ["shape (2,)", "shape (3,)"]),
        ("party.linear(lambda x: x * x, party.sum([1], 8))", ["degree 2"]),
        ("party.mpc.output(party.sum([1], 8))", ['kind "output"', "['test']"]),
    ],
)
def test_errors_give_the_line(statement, words, tmp_path):
    done = protocol(tmp_path, statement, status=2)
    assert all(word in done.stderr for word in [f"line 5: {statement}", *words]), done.stderr


def test_mpycs_engine_truncates_and_joins_margins_of_two_lengths(tmp_path):
    body = """
        short, long = party.sum([1, 1, -1], 8), party.sum([-256, 256, 256], 60)
        both = party.holds(protocols.Margin(short, 8), protocols.Margin(long, 60))
        return [(await party.open("test", "", s)).tolist() for s in (both, party.truncate(long, 8))]
    """
    done = protocol(tmp_path, body, "--engine", "mpyc")
    assert done.stdout == "[[False, True, False], [-3, 3, 3]]\n"


def test_a_script_that_imports_mpc_runs_as_a_program(tmp_path):
    body = "return await party.open('test', '', sum(mpc.input(mpc.SecInt()(2))))"
    start = "; from mpyc.runtime import mpc"
    assert protocol(tmp_path, body, start=start, via=["-m", "protocols"]).stdout == "6\n"
    done = run(sys.executable, "own.py", cwd=tmp_path, status=2)
    assert "python -m protocols own.py" in done.stderr


@pytest.mark.parametrize(
    ("function", "degree"),
    [
        (lambda x: np.where([True, False, True], x + 1, -x) << 2, 1),
        (lambda x: np.add.reduceat(np.concatenate([x, x * np.arange(3)]), [0, 2]), 1),
        (lambda x: np.array([x[0], 3 - x[1]]) @ np.ones((2, 2), object), 1),
        (lambda x: np.outer(x, x).sum(axis=0) - x**2, 2),
        (lambda x: x @ x, 2),
        (lambda x: x.prod(keepdims=True), 3),
    ],
)
def test_the_degree_of_an_expression_is_found(function, degree):
    assert checked_shape(function, [(3,)], degree) == np.shape(function(np.ones(3, object)))
    with pytest.raises(ValueError, match=f"degree {degree}"):
        checked_shape(function, [(3,)], degree - 1)


@pytest.mark.parametrize(
    "function",
    [abs, lambda x: x // 2, lambda x: x * 0.5, lambda x: np.maximum(x, 0), lambda x: x == 1,
     lambda x: np.where(x, 1, 0), lambda x: x.astype(int), lambda x: x**x],
)  # fmt: skip
def test_an_expression_that_is_no_polynomial_is_refused(function):
    with pytest.raises(TypeError, match="work on shares"):
        checked_shape(function, [(3,)], 2)
