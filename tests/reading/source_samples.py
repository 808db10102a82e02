"""The same rows in every kind of source, and the servers that some of those need."""

import json
import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psycopg
import pyreadstat
import pytest

from harness import started
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study

STAYS_TOML = """\
name = "stays"
targets = ["event=yes"]
[cohort]
admitted = { min = 2025-01-10 }
[columns]
admitted = { type = "date" }
age = { type = "number" }
dose = { type = "number" }
ward = { type = "category", values = ["east", "nörth", "west"] }
event = { type = "category", values = ["no", "yes"] }
"""
STAYS = parse_study(STAYS_TOML)
PASSWORD = "s3cret-w0rd"
QUERY = "select * from stays order by patient_id"


def stays(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(18, 86, rows)
    frame = pl.DataFrame(
        {
            "patient_id": np.arange(rows) + 1,
            "admitted": np.datetime64("2025-01-01") + random.integers(200, size=rows),
            "age": age,
            "dose": random.normal(5, 1, rows).round(2),
            "ward": random.choice(["east", "nörth", "west"], rows),
            "event": np.where(random.random(rows) < (age - 15) / 80, "yes", "no"),
        }
    )
    return frame.with_columns(
        pl.when(pl.Series(random.random(rows) > 0.05)).then(name)
        for name in ("admitted", "age", "dose", "ward")
    )


def site_file(path, lines="", /, **keys):
    path.write_text("".join(f"{k} = {json.dumps(str(v))}\n" for k, v in keys.items()) + lines)
    return path


def as_csv(frame, path):
    frame.write_csv(path)
    return path


def as_parts(frame, folder, files=5):
    folder.mkdir()
    for part, own in enumerate(frame.iter_slices(-(-len(frame) // files))):
        own.write_parquet(folder / f"part-{part + 8}.parquet")
    return folder


def as_sav(frame, path, **options):
    pyreadstat.write_sav(frame, path, **options)
    return path


def as_dta(frame, path, **options):
    pyreadstat.write_dta(frame, path, **options)
    return path


def as_sas(frame, path):
    """No Python library writes the format, so ReadStat's program converts Stata's.

    It drops display formats, so dates go in as text.
    """
    if not shutil.which("readstat"):
        pytest.skip("writing a .sas7bdat file needs the readstat program")
    stata = as_dta(frame.with_columns(pl.col(pl.Date).cast(pl.String)), path.with_suffix(".dta"))
    subprocess.run(["readstat", stata, path], check=True, capture_output=True)
    return path


def as_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"create table stays ({', '.join(frame.columns)})")
        rows = frame.with_columns(pl.col(pl.Date).cast(pl.String)).rows()
        connection.executemany(f"insert into stays values ({', '.join('?' * frame.width)})", rows)
    return site_file(path.with_suffix(".toml"), database=f"sqlite:///{path.name}", query=QUERY)


def as_postgresql(frame, path, address):
    with psycopg.connect(address, password=PASSWORD) as connection:
        connection.execute(
            "drop table if exists stays; create table stays (patient_id bigint, admitted date, "
            "age smallint, dose numeric(6, 2), ward char(8), event text)"
        )
        with connection.cursor().copy("copy stays from stdin") as copy:
            for row in frame.rows():
                copy.write_row(row)
    return site_file(path, database=address, query=QUERY)


def assert_same_table(source, other, study=STAYS):
    table, expected = read_table(source, study), read_table(other, study)
    assert expected.rows and table.absent == expected.absent
    np.testing.assert_equal(table.columns, expected.columns)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


@contextmanager
def postgresql_server():
    """The address of a new server, which listens only on a socket in a temporary folder."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL's server programs are not installed")
    programs, options = Path(found).resolve().parent, {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if os.getuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        setup = "-D data -U ward --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs / "initdb", *setup.split()],
            cwd=folder,
            check=True,
            capture_output=True,
            **options,
        )
        settings = ["-D", "data", "-k", folder, "-p", 5432, "-c", "listen_addresses=", "-F"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with started(programs / "postgres", *settings, cwd=folder, **quiet, **options) as server:
            address = f"postgresql://ward@/postgres?host={folder}&port=5432"
            wait_for(lambda: psycopg.pq.PGconn.ping(address.encode()) == psycopg.pq.Ping.OK)
            try:
                yield address
            finally:
                server.send_signal(signal.SIGINT)
                server.wait()


class DaskCluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: dict  # processes, by name


@contextmanager
def dask_cluster(folder):
    """A scheduler and two workers on loopback. Dask needs pickle, so they lack the guard."""
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common = [*loopback, "--scheduler-file", folder / "scheduler.json"]
    settings = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "/"}
    with ExitStack() as stack:

        def start(role, *options):
            command = sys.executable, "-m", f"distributed.cli.dask_{role}", *common, *options
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
            return stack.enter_context(started(*command, env=environment, **settings))

        scheduler = start("scheduler", "--port", 0)
        workers = {n: start("worker", "--name", n, "--no-nanny", "--nthreads", 1) for n in "ab"}
        wait_for(
            lambda: (file := folder / "scheduler.json").exists() and "}" in file.read_text()[-2:]
        )
        yield DaskCluster(
            json.loads((folder / "scheduler.json").read_text())["address"], scheduler, workers
        )
