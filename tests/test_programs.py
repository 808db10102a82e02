"""`python -m protocols`: ordinary MPyC programs, in real processes."""

import json
import re
import signal
import sys
from textwrap import dedent

import msgspec
import numpy as np
import pytest

from consortium import Consortium
from harness import TESTS, finished, free_base_port, run, run_together, started
from protocols.shares import plain_data

PROGRAM = [sys.executable, "-m", "protocols"]
CUBE = np.random.default_rng(0).permutation(24).reshape(2, 3, 4) - 12
EDGES = np.array([-(2**31), -(2**31) + 1, -1, 0, 1, 2**31 - 1])
LATE_OS_ERROR = """
    @mpc.coroutine
    async def read():
        await mpc.returnType(secint)
        open("absent")
    mpc.run(mpc.output(read()))
"""


def script(folder, code, name="program.py"):
    start = "import numpy as np\nfrom mpyc.runtime import mpc\nsecint = mpc.SecInt()\n"
    (folder / name).write_text(start + dedent(code).strip())
    return folder / name


@pytest.fixture(scope="module", params=[[], ["--engine", "mpyc"], ["--clear"]], ids=str)
def outcome(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    options = ["-M3", "--ledger", "ledger", "--cost", "cost", *request.param]
    own = ["-x", "7", "--", "--cost"]
    done = run(*PROGRAM, TESTS / "programs" / "ordinary.py", *options, *own, cwd=folder)
    others = dict(re.findall(r"^\[party (\d)\] (.*)", done.stderr, re.MULTILINE))
    assert len(done.stderr.splitlines()) == 2
    return list(map(json.loads, [done.stdout, others["1"], others["2"]])), folder


def test_numbers_fields_lists_statistics_and_random(outcome):
    reports, _ = outcome
    numbers = dict(reports[0]["numbers"])
    assert numbers.pop("fixed point") == pytest.approx(0.2, abs=1e-3)
    assert numbers.pop("float") == pytest.approx(6)
    pairs = [(7, 2), (-7, 2), (7, -2), (-8, -2), (-128, 127), (127, -128)]
    assert numbers == {
        "integers": [33, 12, 2, 2],
        "to one": None,
        "array to two": "array([4], dtype=object)",
        "field": 1,
        "field array": [4, 5],
        "degree": 1,
        "list": [10, 99, 12],
        "statistics": [11, 11],
        "shuffled": [10, 11, 12],
        "secret divisors": [list(divmod(*pair)) for pair in pairs],
        "public test": True,
        "inverses": [[1, 4, 5, 2, 3, 6] * 5, []],
        "public divisors": [-4, 1, 3.0, 0.75],
    }
    assert [report["numbers"]["to one"] for report in reports] == [None, None, 110]
    assert reports[2]["numbers"]["array to two"] == "None"
    assert reports[0]["arguments"] == ["-x", "7", "--cost"]


def test_array_comparisons_agree_with_numpy(outcome):
    assert outcome[0][0]["arrays"] == {
        "less": (EDGES[:, None] < EDGES).tolist(),
        "equal": np.eye(len(EDGES)).tolist(),
        "sign": np.sign(EDGES).tolist(),
        "sorted": list(range(-12, 12)),
        "minimum": CUBE.min(axis=1).tolist(),
        "argmax": [CUBE.argmax(axis).tolist() for axis in (0, 1, 2)],
        "argmin": CUBE.argmin(0, keepdims=True).tolist(),
        "fixed point": [[-0.25, 2.5, 2.5], [1, 0, 1]],
        "reciprocals": pytest.approx([-0.001, -1, -4, 4, 1, 1 / 3, 1 / 1024], abs=5e-4),
        "odd prime": [1, 0],
        "empty": [],
    }


def test_mpycs_silent_faults_are_mended(outcome):
    mended = dict(outcome[0][0]["mended"])
    reasons = [
        "no truth value", "only integers", "outer", "power", "shapes (2,) and (3,)",
        "public divisor", "never pickles", "not all parties", "share of a secret",
        "share of a secret", "share of a secret", "no bits", "no bits", "flat arrays",
        "squeeze", "one or two axes", "cannot sample",
    ]  # fmt: skip
    for reason, message in zip(reasons, mended.pop("refused"), strict=True):
        is_harmless = reason == "share of a secret" and outcome[0][0]["is clear"]
        assert message is None if is_harmless else reason in (message or "")
    assert mended == {
        "public < secret": [[0, 1], [1, 0]],
        "not reduced in place": [-1, -2],
        "whole floats": [2, -1],
        "private flags": [0.25, [1]],
        "declared flag": True,
        "large products": [[-(300_000.5**2)]] * 2,
        "two arrays": [[1, 2], [[3]]],
        "two types": [3, 0.5],
    }


def test_a_removal_outside_a_coroutine_ends_before_the_next_line(outcome):
    assert outcome[0][0]["removed"] == [[5, 6], "the value is not in the list"]


def test_transfers_reach_their_receivers_alone(outcome):
    for party, report in enumerate(outcome[0]):
        assert report["transfers"] == {
            "to all": [0, 1, 2],
            "to one": [0, 2] if party == 1 else [],
            "in a ring": [(party - 1) % 3],
            "intact": [True] * 4,
            "constants": [1, [1.5], 0.5],
        }


def test_the_ledger_names_each_opening_and_its_line(outcome):
    *entries, masked = map(json.loads, (outcome[1] / "ledger").read_text().splitlines())
    source = (TESTS / "programs" / "ordinary.py").read_text().splitlines()

    def opened_by(words):
        (number,) = (n for n, line in enumerate(source, 1) if words in line)
        return [(e["kind"], e["values"]) for e in entries if e["about"].endswith(f"line {number}")]

    assert {entry["about"].split(",")[0] for entry in entries} == {"ordinary.py"}
    assert ("output", [33, 12, 2, 2]) in opened_by("values = await mpc.output(secret)")
    assert opened_by("receivers=2") == [("output", {"from": None, "to": [2], "shape": [1]})]
    assert opened_by("eq_public") == [("output", "1")]
    assert opened_by("statistics.median")  # which opens the ranks of its pivots
    assert sorted(v["from"] for _, v in opened_by("senders=[0, 2]")) == [0, 2]
    assert masked["count"] > 0


def test_each_party_writes_its_cost(outcome):
    for party in range(3):
        cost = json.loads((outcome[1] / f"cost.{party}").read_text())
        assert cost["rounds"] > 0 and cost["phases"]["computing"]["bytes"] > 0


@pytest.mark.parametrize("parties", [3, 5])
def test_every_mask_has_40_spare_bits(parties):
    done = run(*PROGRAM, TESTS / "programs" / "masks.py", f"-M{parties}", "--engine", "mpyc")
    spare = json.loads(done.stdout)
    assert len(spare) == 8 and min(spare.values()) >= 40, spare


def test_asking_for_one_bit_of_a_binary_field_hides_the_others(tmp_path):
    code = """
        field, seen, record = mpc.SecFld(2**8), [], mpc.ledger.record
        mpc.ledger.record = lambda *entry: seen.extend(entry[2].flat) or record(*entry)
        array = mpc.input(field.array(np.full(40, 0xA7)), senders=1)
        at_once = lambda: mpc.np_to_bits(array, 1)
        for find in (at_once, lambda: [mpc.to_bits(a, 1)[0] for a in array]):
            seen.clear()
            mpc.run(mpc.gather(bits := find()))
            high_bits = {int(value) >> 1 for value in seen}
            print(len(high_bits) > 10, {int(bit) for bit in np.ravel(mpc.run(mpc.output(bits)))})
    """
    assert run(*PROGRAM, script(tmp_path, code), "-M3").stdout == "True {1}\n" * 2


def test_the_sine_hides_the_number_of_turns(tmp_path):
    code = """
        bounds, prfs, secfxp = [], mpc.prfs, mpc.SecFxp(32, 16)
        mpc.prfs = lambda bound: bounds.append(bound) or prfs(bound)
        sine, _ = mpc.run(mpc.output(mpc.sincos(mpc.input(secfxp(30_000), senders=1))))
        print(sine, *(bound.bit_length() - 1 for bound in bounds if bound.bit_count() == 1))
    """
    sine, *mask_bits = map(float, run(*PROGRAM, script(tmp_path, code), "-M3").stdout.split())
    assert sine == pytest.approx(np.sin(30_000), abs=0.01)
    assert min(mask_bits) >= 40 + np.log2(30_000)


def test_every_kind_of_divisor_rounds_down(tmp_path):
    code = """
        a, b = mpc.input([mpc.SecInt(8)(100), mpc.SecInt(8)(-7)], senders=1)
        print(mpc.run(mpc.output([a % -3, a // -3, 50 // b, 50 % b, mpc.mod(a, b), a % 2])))
    """
    wanted = [100 % -3, 100 // -3, 50 // -7, 50 % -7, 100 % -7, 0]
    assert run(*PROGRAM, script(tmp_path, code), "-M3").stdout == f"{wanted}\n"


@pytest.mark.parametrize("engine", ["default", "mpyc"])
def test_a_secret_zero_as_a_fixed_point_divisor_gives_0_and_stays_hidden(engine, tmp_path):
    """A huge quotient would push the masked value out of the lowest quarter of the field."""
    code = """
        secfxp, opened, record = mpc.SecFxp(128), [], mpc.ledger.record
        mpc.ledger.record = lambda *entry: opened.extend(entry[2].flat) or record(*entry)
        divisors = mpc.input(secfxp.array(np.array([0, 0.5, -2])), senders=1)
        for inverses in (1 / divisors, mpc.np_fromlist([1 / divisors[0]])):
            mpc.run(mpc.gather(inverses))
            opened.clear()
            mpc.run(mpc.gather(quotients := inverses * secfxp(1e12 + 0.1)))
            is_hidden = 0 < max(map(int, opened)) < secfxp.field.order // 4
            print(is_hidden, *(round(q / 1e9) for q in mpc.run(mpc.output(quotients))))
        least = mpc.input(mpc.SecFxp(64).array(np.array([-2, -1, 0, 1, 2, 3]) / 2**32), senders=1)
        print(*map(round, mpc.run(mpc.output(mpc._norm(least))) / 2**24))
    """
    done = run(*PROGRAM, script(tmp_path, code), "-M3", "--engine", engine)
    assert done.stdout == "True 0 2000 -500\nTrue 0\n-128 -256 0 128 64 64\n"


def test_conversions_and_unit_vectors_keep_their_values(tmp_path):
    code = """
        from mpyc.mpctools import reduce
        five, two = mpc.input([mpc.SecFld(2**61 - 1)(5), mpc.SecFxp()(2, True)], senders=1)
        mpc.run(mpc.output(mpc.np_unit_vector(two, 4)))
        rest = reduce(mpc.mod, mpc.input([mpc.SecInt(4)(7), mpc.SecInt(4)(4)], senders=1))
        print(mpc.run(mpc.output([mpc.convert(five, secint), two, rest])))
    """
    assert run(*PROGRAM, script(tmp_path, code), "-M3").stdout == "[5, 2.0, 3]\n"


def test_parties_may_make_one_call_from_different_lines(tmp_path):
    code = """
        if mpc.pid == 0:
            print(mpc.run(mpc.transfer(5, senders=0)))
        else:
            mpc.run(mpc.transfer(None, senders=0))
    """
    assert run(*PROGRAM, script(tmp_path, code), "-M3").stdout == "5\n"


def test_a_comparison_opens_one_masked_bit_and_a_random_bit_none(tmp_path):
    code = """
        values = mpc.input(secint.array(np.arange(1000)), senders=0)
        print(mpc.run(mpc.output(np.argmax(values))), mpc.ledger.masked)
        bits = secint.array(mpc.np_random_bits(secint.field, 10_000), (10_000,))
        print(*np.bincount(mpc.run(mpc.output(bits)).astype(int)), mpc.ledger.masked)
    """
    comparisons, bits = run(*PROGRAM, script(tmp_path, code), "-M5").stdout.splitlines()
    assert comparisons == "999 999"
    zeros, ones, masked = map(int, bits.split())
    assert abs(zeros - ones) < 900 and masked == 999  # nine standard deviations


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("1 / (mpc.pid - 1)\nmpc.run(mpc.transfer(0))", 2, ["[party 1]", "line 4: 1 /", "Zero"]),
        ("a = secint.array(np.arange(2))[5]\nmpc.run(mpc.output(a))", 2, ["line 4", "Index"]),
        (
            "a = mpc.input(secint.array(np.arange(6).reshape(3 - mpc.pid // 2, -1)))\n"
            "mpc.run(mpc.output(a))",
            2,
            ["line 4", "(3, 2)", "(2, 3)"],
        ),
        ("mpc.run(mpc.output([secint(1)] * (1 + mpc.pid)))", 3, ["does not fit the protocol"]),
        ("mpc.run(mpc.output(secint(mpc.pid**2)))", 3, ["different result"]),
        ("mpc.run(mpc.output(1 / secint(0)))", 2, ["line 4", "divisor is 0"]),
        ("secint(1) % 0", 2, ["line 4", "by 0"]),
        ("mpc.run(mpc.output(secint(5) % 10**12))", 2, ["line 4", "wider type"]),
        ("mpc.sin(mpc.SecFxp(64, 8)(1))", 2, ["line 4", "cannot hide"]),
        ("mpc.threshold = 0", 2, ["line 4", "stays 1", "--clear"]),
        ("mpc.run(mpc.transfer(0, senders=(mpc.pid + 1) % 3))", 2, ["same calls"]),
        (LATE_OS_ERROR, 2, ["line 7", "FileNotFoundError"]),
        ("raise SystemExit(5 * (mpc.pid == 2))", 2, ["[party 2]", "sys.exit(5)"]),
    ],
    ids=[
        "raises",
        "fails later",
        "shapes",
        "lengths",
        "constants",
        "secret zero",
        "public zero",
        "wide divisor",
        "wide angle",
        "threshold",
        "deadlock",
        "file",
        "exits",
    ],
)
def test_a_failing_program_ends_all_parties_and_says_why(code, status, words, tmp_path):
    timeout = 3 if "same calls" in words else 60
    done = run(*PROGRAM, script(tmp_path, code), "-M3", f"--timeout={timeout}", status=status)
    assert all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    ("sectype", "divisors", "engine"),
    [
        ("mpc.SecInt().array", "np.array([3, 0, 5, 0, 7])", "default"),
        ("mpc.SecFld(2**8).array", "np.array([3, 4, 0])", "mpyc"),
        ("mpc.SecFld(7)", "0", "default"),
    ],
)
def test_a_zero_divisor_shows_one_bit_and_leaves_a_ledger(sectype, divisors, engine, tmp_path):
    code = f"""
        mpc.run(mpc.output(6 / mpc.input(secint(2), senders=1) + secint(7) // 2))
        record = mpc.ledger.record
        mpc.ledger.record = lambda *entry: print(entry[0], entry[2].size) or record(*entry)
        mpc.run(mpc.output(1 / mpc.input({sectype}({divisors}), senders=1)))
    """
    options = ["-M3", "--ledger", "ledger", "--engine", engine]
    done = run(*PROGRAM, script(tmp_path, code), *options, cwd=tmp_path, status=2)
    assert "line 7" in done.stderr and "divisor is 0" in done.stderr
    # Single values make the test's mask, and none is opened for each divisor.
    assert set(done.stdout.splitlines()) <= {"masked 1", "divisor 1"}
    entries = list(map(json.loads, (tmp_path / "ledger").read_text().splitlines()))
    first, result, *rest, failure = entries
    assert first == {"kind": "divisor", "about": "program.py, line 4", "values": "0"}
    assert result["values"] == [6] and failure["kind"] == "failure"
    assert rest.count({"kind": "output", "about": "program.py, line 7", "unfinished": True}) == 1
    # Word of another party's failure may come before the last share does.
    (verdict,) = (entry for entry in rest if entry["kind"] == "divisor")
    assert verdict.get("values") == "1" or verdict["unfinished"]


def test_an_output_that_overflowed_is_pointed_out(tmp_path):
    path = script(
        tmp_path, "mpc.run(mpc.output(secint(6) / 2))\nmpc.run(mpc.output(secint(7) / 2))"
    )
    done = run(*PROGRAM, path, "-M3")
    assert done.stderr.count("program.py, line 5: an output does not fit its 32 bits") == 3
    assert "line 4" not in done.stderr


def test_ctrl_c_stops_a_program_that_is_busy_on_its_own(tmp_path):
    path = script(tmp_path, "import time\nprint('busy', flush=True)\nwhile True: time.sleep(0.1)")
    base = free_base_port()
    commands = [[*PROGRAM, path, "-M3", f"-I{party}", f"-B{base}"] for party in range(3)]
    with started(*commands[0]) as first, started(*commands[1]), started(*commands[2]):
        assert first.stdout.readline() == "busy\n"
        first.send_signal(signal.SIGINT)
        assert finished(first).returncode == 130


def test_separate_machines_need_the_same_script_and_engine(tmp_path):
    consortium = Consortium.on_loopback(tmp_path, settings="\n")
    path = script(tmp_path, "print(mpc.run(mpc.output(sum(mpc.input(secint(mpc.pid))))))")
    other = script(tmp_path, "print(4)", "other.py")

    def together(*last):
        programs = [[*PROGRAM, path]] * 2 + [[*PROGRAM, *last]]
        return run_together(
            consortium.command(party, data=False, program=program)
            for party, program in enumerate(programs)
        )

    assert [done.stdout for done in together(path)] == ["3\n"] * 3
    *_, last = together(other, "--engine", "mpyc")
    assert last.returncode == 3
    assert "the script is program.py" in last.stderr and "the engine is default" in last.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.py -M3", "Cannot read absent.py"),
        ("program.py", "as in -M3"),
        ("program.py -M2", "-M"),
        ("program.py -M3 --ssl", "--study"),
        ("program.py -M3 -K 10", "fixed at safe values"),
        ("program.py -M3 --ledger program.py", "never replaced"),
        ("program.py --study s.toml -I0 --key k --clear", "show every input"),
        ("program.py --study program.toml -I0 --key k", "no [[parties]]"),
    ],
)
def test_wrong_options_are_refused(arguments, words, tmp_path):
    script(tmp_path, "")
    (tmp_path / "program.toml").touch()
    assert words in run(*PROGRAM, *arguments.split(), cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    "packed",
    [
        ["plain", [1]],
        ["numpy", ["O", [1], bytes(8)]],
        ["numpy", ["<i8", [2], bytes(8)]],
        ["Fraction", [["plain", "1e999999999"]]],
        ["set", [["list", []]]],
        ["mpyc", ["SecureNumber", {"__class__": ["plain", 1.0]}]],
        ["pickle", b"."],
    ],
)
def test_a_transfer_holds_nothing_but_data(packed):
    with pytest.raises(plain_data.Unreadable):
        plain_data.decode(msgspec.msgpack.encode(packed))


def test_a_transfer_cannot_name_a_class_from_elsewhere():
    with pytest.raises(LookupError, match="has 0 such"):
        plain_data.decode(msgspec.msgpack.encode(["mpyc", ["Popen", {}]]))
