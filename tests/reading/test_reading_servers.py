"""Databases and Dask clusters, each started here, and a joint run on every kind of source."""

import json
import os
import signal
import socket
import sys
from contextlib import ExitStack

import distributed
import psycopg
import pytest
from reading_samples import NUMBER, assert_mentions, category, cells, refusal, study_of
from source_samples import (
    PASSWORD,
    STAYS,
    STAYS_TOML,
    as_csv,
    as_dta,
    as_parts,
    as_postgresql,
    as_sav,
    as_sqlite,
    assert_same_table,
    dask_cluster,
    postgresql_server,
    site_file,
    stays,
)

import hushrules
from harness import ENVIRONMENT, MINE, finished, free_base_port, run, started
from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
from hushrules.reading.formats import database
from hushrules.reading.parts import cluster
from hushrules.reading.reader import read_parts
from hushrules.statistics.site import Site


@pytest.fixture(scope="module")
def server():
    with postgresql_server() as address:
        yield address


@pytest.fixture
def postgresql(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    return server


def assert_read_as_a_file_is(site, plain, monkeypatch):
    for batch in (500_000, 600, 700):
        monkeypatch.setattr(database, "_BATCH_CELLS", batch)
        assert_same_table(site, plain)
    assert draft_study([site]).text == draft_study([plain]).text


def test_sqlite(tmp_path, monkeypatch):
    site = as_sqlite(stays(), path := tmp_path / "ward #1?.db")
    assert_read_as_a_file_is(site, as_csv(stays(), tmp_path / "a.csv"), monkeypatch)

    def asking(query, lines="", name=path.name):
        return site_file(site, lines, database=f"sqlite:///{name}", query=query)

    mixed = "select 1.234 x, 'a' c union all select '2,5', 'b' union all select 3, null; -- all"
    assert cells(asking(mixed)) == {"x": [1.234, 2.5, 3], "c": ["a", "b", None]}
    before = path.read_bytes(), sorted(tmp_path.iterdir())
    for query in (
        "select nothing from stays",
        "delete from stays returning *",
        "drop table stays",
        "select 1; delete from stays",
        "pragma user_version = 5",
        f"vacuum into '{tmp_path / 'copy'}'",
        f"attach '{tmp_path / 'new'}' as new",
        "begin",
    ):
        assert_mentions(refusal(asking(query), STAYS), site.name, "the query")
    assert "no file" in refusal(asking("select 1", name="gone.db"))
    assert (path.read_bytes(), sorted(tmp_path.iterdir())) == before
    assert "not a database" in refusal(asking("select * from stays", name="a.csv"))
    assert f'database = "sqlite:///{path.name}"' in refusal(path)
    twice, first = "select * from stays, (select 1 union select 2)", 'person = 1\nrepeats = "first"'
    for rest in ("", " -- order by age", ", (select 'order by' order by 1)"):
        assert "ORDER BY" in refusal(asking(twice + rest, first), STAYS)
    assert_same_table(asking(twice + " where '(' < 'a' ORDER\nBY 1", first), stays())


def test_postgresql(tmp_path, postgresql, monkeypatch):
    site = as_postgresql(stays(), tmp_path / "s.toml", postgresql)
    plain = as_csv(stays(), tmp_path / "a.csv")
    assert_read_as_a_file_is(site, plain, monkeypatch)

    def asking(query, address=postgresql):
        return site_file(tmp_path / "q.toml", database=address, query=query)

    typed = asking(
        "select 5.1::real x, 'a%' like 'a%' c;", postgresql.replace("://", "+psycopg://")
    )
    assert cells(typed, study_of(x=NUMBER, c=category("no", "yes"))) == {"x": [5.1], "c": ["yes"]}
    long = asking(f"select '{10**30}'::jsonb x, 'a' c union all select '1', 'b'")
    assert cells(long)["x"] == [1e30, 1]
    with psycopg.connect(postgresql) as connection:
        connection.execute(
            "create function wipe() returns int as 'delete from stays; select 1' language sql"
        )
    for query, cause in {
        "select nothing from stays": '"nothing" does not exist',
        "select 1 / (patient_id - 300) age from stays": "division by zero",
        "delete from stays returning *": "syntax error",
        "with gone as (delete from stays returning *) select * from gone": "data-modifying",
        "select 1; commit; drop table stays": "multiple commands",
        "select wipe(), * from stays": "read-only",
        "select set_config('transaction_read_only', 'off', true), * from stays": "read-write",
    }.items():
        study = study_of(age=NUMBER, patient_id=NUMBER)
        query = query.replace(" age from", " age, patient_id from")
        assert_mentions(refusal(asking(query), study), "q.toml: the query failed", cause)
    assert_same_table(site, plain)

    down = refusal(asking("select 1", f"postgresql://ward@/postgres?host={tmp_path}"))
    assert_mentions(down, "cannot connect", "server is running")
    monkeypatch.setenv("PGPASSWORD", "n0t-the-0ne")
    assert "authentication failed" in (wrong := refusal(site)) and "n0t" not in wrong
    monkeypatch.delenv("PGPASSWORD")
    assert "no password" in refusal(site)
    (tmp_path / "pgpass").write_text(f"*:*:*:ward:{PASSWORD}\n")
    (tmp_path / "pgpass").chmod(0o600)
    assert_same_table(site, plain)


def test_no_message_holds_a_password(tmp_path):
    site, place = tmp_path / "s.toml", f"/db?host={tmp_path}"
    for address in (
        f"postgresql://ward:{PASSWORD}@{place}",
        f"postgresql://ward:a/b@{PASSWORD}@{place}",
        f"postgresql://{place}&password={PASSWORD}",
        f"postgresql://{place}&sslpassw%6Frd={PASSWORD}",
        f"mysql://ward:{PASSWORD}@{place}",
        f"sftp://ward:{PASSWORD}@{place}",
        f"jdbc:postgresql://{place}&password={PASSWORD}",
        f"host={tmp_path} password={PASSWORD}",
    ):
        messages = [
            refusal(site_file(site, database=address, query="select 1")),
            refusal(site_file(site, path=address)),
            refusal(site_file(site, path="a.csv", scheduler=address)),
            refusal(address),
        ]
        assert not any(PASSWORD in message or "connect" in message for message in messages)
    assert PASSWORD not in refusal(site_file(site, database="sqlite:///a", password=PASSWORD))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"path": "a", "database": "sqlite:///a", "query": "x"}, "either path or database"),
        ({"database": "sqlite:///a"}, "go together"),
        ({"path": "a", "query": "x"}, "go together"),
        ({"database": "sqlite:///a", "query": "x", "scheduler": "local"}, "Remove scheduler"),
        ({"database": "ward.db", "query": "x"}, "sqlite:///ward.db"),
        ({"path": "a", "scheduler": "threads"}, '"local" or a Dask address'),
    ],
)
def test_keys_that_do_not_fit(tmp_path, keys, expected):
    assert expected in refusal(site_file(tmp_path / "s.toml", **keys))


def reference(tmp_path, frames):
    (study := tmp_path / "study.toml").write_text(STAYS_TOML)
    files = [as_csv(frame, tmp_path / f"{site}.csv") for site, frame in enumerate(frames)]
    result = json.loads(hushrules.mine(files, study).to_json())
    assert result["rules"]
    return study, essence(result)


def essence(result):
    return result["rows"], result["columns"], result["rules"], result["outcomes"]


def test_a_joint_run_on_every_kind_of_source(tmp_path, postgresql):
    frames = [stays(seed=site) for site in range(5)]
    study, expected = reference(tmp_path, frames)
    sources = [
        as_sqlite(frames[0], tmp_path / "lite.db"),
        as_postgresql(frames[1], tmp_path / "server.toml", postgresql),
        as_sav(frames[2], tmp_path / "a.sav"),
        as_dta(frames[3], tmp_path / "a.dta"),
        as_parts(frames[4], tmp_path / "parts") / "*.parquet",
    ]
    options = "--study", study, "--out", tmp_path / "out", "--json", "--data", *sources
    done = run(*MINE, "-M3", *options, env=ENVIRONMENT | {"PGPASSWORD": PASSWORD})
    assert essence(json.loads(done.stdout)) == expected
    saved = [file.read_text() for file in (tmp_path / "out").rglob("*.*")]
    assert PASSWORD not in "".join([done.stdout, done.stderr, *saved])


def test_a_dask_cluster_that_loses_its_workers(tmp_path, monkeypatch):
    frames = [stays(seed=site) for site in range(3)]
    study, expected = reference(tmp_path, frames)
    folder = as_parts(frames[0], tmp_path / "parts", 10)
    with dask_cluster(tmp_path) as (address, scheduler, workers), ExitStack() as stack:
        site = site_file(tmp_path / "s.toml", path="parts", scheduler=address)
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=90)

        class Mortal(distributed.WorkerPlugin):
            """Ends one worker when it holds parts, and the run is far from over."""

            def setup(self, worker):
                self.worker = worker

            def transition(self, key, start, finish, **others):
                if self.worker.name == "a" and self.worker.state.executed_count > 80:
                    os.kill(os.getpid(), signal.SIGKILL)

        client.register_plugin(Mortal())

        # Only the party with the cluster may unpickle.
        command = *MINE, "-M3", "-B", free_base_port(), "--study", study, "--json", "--data"
        parties = [
            stack.enter_context(started(*command, data, "-I", index, env=environment))
            for index, (data, environment) in enumerate(
                [(site, os.environ), *((tmp_path / f"{n}.csv", ENVIRONMENT) for n in (1, 2))]
            )
        ]
        assert [essence(json.loads(finished(p).stdout)) for p in parties] == [expected] * 3
        assert workers["a"].poll() == -signal.SIGKILL

        assert_same_table(site, frames[0])
        as_csv(frames[0][5], extra := folder / "z.csv")
        assert_mentions(refusal(site, STAYS), "same person", "z.csv")
        merging = site_file(
            tmp_path / "m.toml",
            path="parts",
            scheduler=address,
            person="patient_id",
            repeats="last",
        )
        merged = Site(0, read_parts(merging, STAYS))
        plain = Site(0, read_parts(frames[0], STAYS))
        assert merged.moments(("dose", None)) == plain.moments(("dose", None))
        assert merged.commonest("age") == plain.commonest("age")
        as_csv(frames[0][:1].drop("age"), extra)
        assert_mentions(refusal(site, STAYS), "z.csv", '"age"')

        monkeypatch.setattr(cluster, "_WORKERLESS_SECONDS", 0.2)
        monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.1)
        workers["b"].kill()
        with pytest.raises(InputError, match="no worker"):
            merged.known(["age"])
        client.close()
        scheduler.send_signal(signal.SIGSTOP)
        with pytest.raises(InputError, match="no worker"):
            merged.known(["age"])
        scheduler.kill()
        with pytest.raises(InputError, match="Check that its scheduler"):
            merged.known(["age"])
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        site_file(site, path="parts", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
        assert "cannot be reached" in refusal(site, STAYS)


LOCAL = """
import json, sys
hosts = set()
events = "socket.bind", "socket.connect"
sys.addaudithook(lambda event, given: event in events and hosts.add(given[1][0]))
import hushrules
from hushrules.reading.parts import cluster
result = json.loads(hushrules.mine(sys.argv[2:], sys.argv[1]).to_json())
local = cluster._clients["local"].cluster
servers = local.scheduler, *local.workers.values()
result["hosts"] = list(hosts)
result["pages"] = sum(len(server.http_application.wildcard_router.rules) for server in servers)
listeners = [listener for server in servers for listener in server.listeners]
result["want"] = [own.server_args["ssl_options"].verify_mode.name for own in listeners]
print(json.dumps(result))
"""


def test_a_local_cluster_is_closed_to_others(tmp_path):
    frames = [stays(seed=site) for site in range(3)]
    study, expected = reference(tmp_path, frames)
    as_parts(frames[0], tmp_path / "parts", 3)
    site = site_file(tmp_path / "s.toml", path="parts/*", scheduler="local")
    (scratch := tmp_path / "scratch").mkdir()
    others = tmp_path / "1.csv", tmp_path / "2.csv"
    done = run(
        sys.executable, "-c", LOCAL, study, site, *others, env=os.environ | {"TMPDIR": str(scratch)}
    )
    result = json.loads(done.stdout)
    assert essence(result) == expected
    assert (result["hosts"], result["pages"]) == (["127.0.0.1"], 0)
    assert result["want"] == ["CERT_REQUIRED"] * 2
    assert [path for path in scratch.rglob("*") if path.is_file() and path.stat().st_size] == []
