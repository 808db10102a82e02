"""Real parties at the gate: tiny tables, and reruns that their histories must stop."""

import json
import re
import stat
import sys
from pathlib import Path

import pytest
from site_runs import COLUMNS, HOLDERS, STORIES, patients

from consortium import Consortium
from harness import HUSHRULES, MINE, run, run_json, run_together

HERE = Path(__file__).parent
STUDY = """targets = ["ill"]
[columns]
dose = { type = "number", knots = [10, 50, 90] }
smoker = { type = "category", values = ["no", "yes"] }
ill = { type = "category", values = ["no", "yes"] }
"""


def write_tables(folder, counts):
    paths = [folder / f"table{site}.csv" for site in range(len(counts))]
    for site, (path, count) in enumerate(zip(paths, counts, strict=True)):
        lines = [COLUMNS, *(map(str, row.values()) for row in patients(site, count))]
        path.write_text("".join(",".join(line) + "\n" for line in lines))
    return paths


@pytest.mark.parametrize("counts", [(80, 1, 0), (80, 80, 0)])
def test_tiny_tables_are_refused_before_anything_about_the_rows_is_opened(tmp_path, counts):
    group = Consortium.on_loopback(tmp_path, STUDY, write_tables(tmp_path, counts))
    tapped = [sys.executable, HERE / "ledger_tap.py"]
    parties = run_together([group.command(party, program=tapped) for party in range(3)])
    for done, count in zip(parties, counts, strict=True):
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert re.findall(r"OPENED (?!masked)(.*)", done.stderr) == ["holders 3", "gate 1"]
        refusal = done.stderr.partition("The run was refused")[2]
        assert "Bring more rows" in refusal
        assert not re.search("|".join([*HOLDERS, r"party \d", r"table\d"]), refusal)
        assert ("usable row" in done.stderr) == (count < 5)
    assert not any(path.read_text() for path in tmp_path.glob("*.history.jsonl"))


def test_two_holders_must_write_min_sites_unless_the_study_is_drafted(tmp_path):
    tables, study = write_tables(tmp_path, (40, 40)), tmp_path / "study.toml"
    study.write_text(STUDY)
    refused = run(*MINE, "-M3", "--study", study, "--data", *tables, status=2)
    assert "min_sites = 2" in refused.stderr
    drafted = run_json(*MINE, "-M3", "--target", "ill", "--data", *tables)
    assert drafted["settings"]["privacy"]["min_sites"] == 2
    assert "each can subtract its own part" in str(drafted["joint_run"]["privacy_statement"])


def test_a_keyed_rerun_without_one_row_needs_approval(tmp_path):
    group = Consortium.on_loopback(tmp_path, STUDY, write_tables(tmp_path, (40, 40, 40)))

    def attempt(status, *extra):
        parties = run_together(group.commands(*extra))
        assert [done.returncode for done in parties] == [status] * 3, parties
        return parties

    attempt(0)
    write_tables(tmp_path, (40, 39, 40))
    refused = attempt(2)
    assert ["Its rows differ" in done.stderr for done in refused] == [False, True, False]
    assert all('--approve "REASON"' in done.stderr and not done.stdout for done in refused)
    approved = attempt(0, "--approve", "consent withdrawn")
    assert attempt(0)[0].stdout == approved[0].stdout

    listing = run(*HUSHRULES, "history", tmp_path / "south.key").stdout
    assert re.findall(r"(\d+) rows here", listing) == ["40", "39", "39"]
    assert listing.count("approved: consent withdrawn") == 1
    assert stat.S_IMODE((tmp_path / "south.history.jsonl").stat().st_mode) == 0o600


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stories")
    run(sys.executable, HERE / "gate_stories.py", "-M3", cwd=folder)
    return [json.loads((folder / f"view{party}.json").read_text()) for party in range(3)]


@pytest.mark.parametrize("story", STORIES)
def test_the_gate_rules_on_each_rerun(views, story):
    refusals = [[attempt["refusal"] for attempt in view[story]] for view in views]
    assert refusals[0] == refusals[1] == refusals[2]
    assert [refusal is None for refusal in refusals[0]] == [a.passes for a in STORIES[story]]


def test_a_site_tells_the_reason_to_its_own_operator_alone(views):
    told = [view["one site changed too little"][1]["told"] for view in views]
    assert told[0] == told[2] == ""
    assert "by fewer than 5" in told[1]
    assert views[0]["one row fewer"][1]["refusal"] == views[0]["too few rows"][0]["refusal"]


def test_message_sizes_do_not_depend_on_rows_history_or_verdict(views):
    """Who deals changes from call to call, so the three parties' messages are taken together."""
    sizes = [
        sorted(size for view in views for size in view[story][number]["sent"])
        for story, attempts in STORIES.items()
        for number in range(len(attempts))
    ]
    assert sizes[0]
    assert all(other == sizes[0] for other in sizes)
