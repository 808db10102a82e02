"""Sites that only dial out get what the parties get."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import polars as pl
import pytest
from msgspec.structs import replace
from namespaces import connect, hosts, ip, on, refuse_inbound

import hushrules
import protocols
from benchmarks.tables import study_text, write_table
from cases import random_case
from consortium import SITES, DialOut
from harness import (
    ENVIRONMENT,
    HEART_SITES,
    HUSHRULES,
    MINE,
    TESTS,
    heart_folder,
    run,
    run_json,
    run_together,
    started,
)
from hushrules.base.errors import InputError
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.report.methods import methods_paragraph
from hushrules.study.certificates import write_key_pair
from hushrules.study.loading import parse_study

PROXY = [sys.executable, TESTS / "programs" / "connect_proxy.py"]


def findings(result):
    return {key: result[key] for key in result.keys() - {"date", "joint_run", "versions"}}


def heart(folder, **options):
    heart_folder(folder)
    tables = [folder / site for site in HEART_SITES]
    return DialOut.of(folder, (folder / "study.toml").read_text(), tables, **options)


def test_twenty_sites_equal_the_reference(tmp_path):
    tables = [tmp_path / f"table{site}.csv" for site in range(20)]
    for site, path in enumerate(tables):
        write_table(path, 3 + 9 * site, columns=5, seed=site)
    (tmp_path / "study.toml").write_text(study_text(5))
    study = ["--study", tmp_path / "study.toml", "--data", *tables]
    joint = run_json(*MINE, "-M3", *study, "--out", tmp_path / "out", "--cost", tmp_path / "cost")
    assert joint["rules"] and findings(joint) == findings(run_json(*HUSHRULES, "mine", *study))
    assert (joint["joint_run"]["sites"], joint["joint_run"]["holders"]) == (20, [*range(20)])
    views = {path.name for path in (tmp_path / "out" / "private-do-not-share").iterdir()}
    assert views == {f"site-view-site{site}.html" for site in range(20)}
    paragraph = methods_paragraph(hushrules.load(tmp_path / "out" / "rules.json"))
    assert "3 parties (none of them holding a table)" in paragraph and "20 sites" in paragraph
    # From 3 rows or from 174, a site sends the same number of bytes.
    costs = [json.loads(path.read_text())["phases"] for path in tmp_path.glob("cost.site*")]
    assert len({sum(phase.get("bytes", 0) for phase in cost.values()) for cost in costs}) == 1


@pytest.mark.parametrize(("reveal", "parties"), [("rules", 3), ("decisions", 5)])
def test_the_thesis_search_with_inference_from_python(reveal, parties, tmp_path):
    case = random_case(500, parties + 1, infer=True).with_privacy(reveal=reveal, min_rows=0)
    sites = [tmp_path / f"{site}.toml" for site in range(parties + 1)]
    for site, (path, part) in enumerate(zip(sites, case.parts, strict=True)):
        known = [name for name in case.study.columns if name not in case.absent[site]]
        frame = pl.DataFrame({name: [row[name] for row in part] for name in known}, strict=False)
        frame.write_parquet(path.with_suffix(".parquet"))
        path.write_text(f'path = "{site}.parquet"\nabsent = {case.absent[site]}')
    reference = hushrules.mine(sites, case.study)
    joint = protocols.rehearse(sites, case.study, parties=parties)
    assert reference.rules and reference.group_rules and joint.joint_run.sites == parties + 1
    assert replace(joint, joint_run=None, versions=reference.versions) == reference


def test_over_tls_beside_a_party_with_a_table_and_again(tmp_path):
    group = heart(tmp_path)
    own = group.tables.pop()
    study = (tmp_path / "joint.toml").read_text()
    last = f'[[sites]]\nname = "{SITES[3]}"\ncertificate = "{SITES[3]}.crt"\n'
    (tmp_path / "joint.toml").write_text(study.replace(last, ""))

    def commands(*extra):
        everyone = group.commands(*extra)
        everyone[4] += ["--data", own]
        return everyone

    outs = [tmp_path / f"out{number}" for number in range(6)]
    for done in run_together([[*c, "--out", o] for c, o in zip(commands(), outs, strict=True)]):
        assert done.returncode == 0, done.stderr
    for name in ("rules.json", "ledger.jsonl", "report.html"):
        assert len({(out / name).read_bytes() for out in outs}) == 1
    views = [[view.name for view in out.glob("private*/*")] for out in outs]
    own_views = [[f"site-view-{who}.html"] for who in ("site0", "site1", "site2", "party1")]
    assert views == [*own_views[:3], [], own_views[3], []]
    reference = run_json(*HUSHRULES, "mine", "--example", "heart")
    assert json.loads((outs[0] / "rules.json").read_text())["rules"] == reference["rules"]
    report = (outs[0] / "report.html").read_text()
    assert "must trust the 3 computing parties (north, south, east)" in report

    # One patient fewer: the history of a site that only dials out stops the run for all.
    data = tmp_path / "processed.hungarian.data"
    data.write_text(data.read_text().split("\n", 1)[1])
    refused = run_together(commands())
    assert [done.returncode for done in refused] == [2] * 6
    assert ["fewer than 5" in done.stderr for done in refused] == [n == 1 for n in range(6)]
    assert "its history will refuse this run" in refused[1].stderr


def test_sites_behind_firewalls_and_a_proxy(tmp_path):
    addresses = [(f"192.0.2.{index + 1}", 11365) for index in range(3)]
    group = heart(tmp_path, addresses=addresses)
    commands = group.commands("--json", "--timeout", 60)
    commands[3] += ["--proxy", "http://me:a%2Fb@198.51.100.1:3128"]
    with hosts(7, apart=1) as names, ExitStack() as stack:
        parties, sites, gateway = names[:3], [*names[3:6], names[7]], names[6]
        connect(sites[3], "eth0", "198.51.100.2", gateway, "inside")
        ip("-n", gateway, "address", "add", "198.51.100.1/24", "dev", "inside")
        for site in sites:
            refuse_inbound(site)
        allowed = [f"{host}:{port}" for host, port in addresses]
        proxy = [*PROXY, "198.51.100.1:3128", "me:a/b", *allowed]
        stack.enter_context(started(*on(gateway, proxy))).stdout.readline()

        def dialling(host, address):
            probe = f"import socket; socket.create_connection({address}, 0.5)"
            command = on(host, [sys.executable, "-c", probe])
            return subprocess.run(command, capture_output=True, text=True).stderr

        assert "TimeoutError" in dialling(parties[0], ("192.0.2.4", 11365))
        assert "unreachable" in dialling(sites[3], addresses[0])
        results = run_together(list(map(on, sites + parties, commands)))
    rehearsal = run_json(*MINE, "-M3", "--study", tmp_path / "joint.toml", "--data", *group.tables)
    for done in results:
        assert done.returncode == 0, done.stderr
        assert findings(json.loads(done.stdout)) == findings(rehearsal)
    assert len(rehearsal["rules"]) == 22


def test_a_proxy_that_says_no_is_quoted_and_its_password_is_not(tmp_path):
    group = DialOut.of(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with started(*PROXY, address, "me:right") as proxy:
        proxy.stdout.readline()
        for url, words in [
            (f"http://me:hunter2@{address}", "answers 407"),
            (f"socks5://me:hunter2@{address}", "as http://HOST:PORT"),
        ]:
            done = run(*group.site(0), status=2, env=ENVIRONMENT | {"HUSHRULES_PROXY": url})
            assert words in done.stderr and "hunter2" not in done.stderr


def test_check_lists_the_sites_and_says_whom_they_trust(tmp_path):
    DialOut.of(tmp_path)
    checked = run(*HUSHRULES, "check", "--study", tmp_path / "joint.toml").stdout
    words = " ".join(checked.split())
    assert "Site 2: cedar, which only dials out" in words
    assert "must trust the 3 computing parties (north, south, east): that no 2 of them" in words


@pytest.mark.parametrize(
    ("sites", "words"),
    [
        ([("alder", "alder")] * 201, "201 sites, and the limit is 200"),
        ([("North", "alder")], "parties and sites: name"),
        ([("alder", "north")], r"sites\[0\].certificate is also another party's, that of north"),
        ([("alder", "nobody")], r"sites\[0\].certificate: .*nobody.crt"),
    ],
)
def test_a_bad_list_of_sites(sites, words, tmp_path):
    for name in ("alder", "north", "south", "east"):
        write_key_pair(tmp_path / name, days=1)
    text = IRIS_STUDY.read_text()
    text += "".join(f'[[sites]]\nname = "{n}"\ncertificate = "{c}.crt"\n' for n, c in sites)
    with pytest.raises(InputError, match=r"need \[\[parties\]\]"):
        parse_study(text, folder=tmp_path)
    for port, name in enumerate(("north", "south", "east"), 1):
        text += f'[[parties]]\nname = "{name}"\naddress = "h:{port}"\ncertificate = "{name}.crt"\n'
    with pytest.raises(InputError, match=words):
        parse_study(text, folder=tmp_path)


def test_the_hub_method_is_refused():
    study = hushrules.load_study(IRIS_STUDY).with_targets(["class"])
    study = replace(study, collaboration=replace(study.collaboration, method="hub"))
    with pytest.raises(InputError, match="does not work with sites that only dial out"):
        protocols.rehearse_collaboration([*IRIS_TABLES, IRIS_TABLES[0]], study, parties=3)
