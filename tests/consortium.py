"""A study with [[parties]] and their keys, for tests of separate machines."""

import shutil
import socket
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness import MINE, TESTS, free_base_port
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.study.certificates import write_key_pair

NAMES = ("north", "south", "east", "west")


@dataclass
class Consortium:
    folder: Path
    addresses: list
    settings: str
    tables: list

    @classmethod
    def on_loopback(cls, folder, settings=None, tables=IRIS_TABLES):
        base = free_base_port()
        addresses = [("127.0.0.1", base + party) for party in range(len(tables))]
        return cls.at(addresses, folder, settings, tables)

    @classmethod
    def at(cls, addresses, folder, settings, tables):
        for name in NAMES[: len(tables)]:
            write_key_pair(folder / name, days=30)
        consortium = cls(folder, addresses, settings or IRIS_STUDY.read_text(), list(tables))
        consortium.write_study("joint.toml")
        return consortium

    def write_study(self, file_name, certificates=NAMES, edit=("", "")):
        members = "".join(
            f'[[parties]]\nname = "{name}"\naddress = "{host}:{port}"\ncertificate = "{held}.crt"\n'
            for name, held, (host, port) in zip(NAMES, certificates, self.addresses, strict=False)
        )
        (self.folder / file_name).write_text(self.settings.replace(*edit) + members)

    def command(self, party, *extra, study="joint.toml", key=None, data=True, program=MINE):
        table = ["--data", self.tables[party]] if data else []
        key = self.folder / f"{key or NAMES[party]}.key"
        return [
            *program,
            "--study",
            self.folder / study,
            f"-I{party}",
            "--key",
            key,
            *table,
            *extra,
        ]

    def commands(self, *extra):
        return [self.command(party, *extra) for party in range(len(self.tables))]

    def copy_table(self, party):
        self.tables[party] = Path(shutil.copy(self.tables[party], self.folder))
        return self.tables[party]


SITES = ("alder", "birch", "cedar", "damson")


@dataclass
class DialOut:
    """Three computing parties, and a site for each table."""

    parties: Consortium
    tables: list

    @classmethod
    def of(cls, folder, settings=None, tables=IRIS_TABLES, addresses=None):
        base = free_base_port()
        addresses = addresses or [("127.0.0.1", base + party) for party in range(3)]
        settings = settings or IRIS_STUDY.read_text()
        for name in SITES[: len(tables)]:
            write_key_pair(folder / name, days=30)
            settings += f'[[sites]]\nname = "{name}"\ncertificate = "{name}.crt"\n'
        return cls(Consortium.at(addresses, folder, settings, [None] * 3), list(tables))

    def party(self, index, *extra, **options):
        return self.parties.command(index, *extra, data=False, **options)

    def site(self, index, *extra, study="joint.toml", key=None, program=MINE):
        folder, name = self.parties.folder, SITES[index]
        seat = ["--study", folder / study, "--site", name, "--key", folder / f"{key or name}.key"]
        return [*program, *seat, "--data", self.tables[index], *extra]

    def commands(self, *extra):
        """The sites' first."""
        sites = [self.site(index, *extra) for index in range(len(self.tables))]
        return sites + [self.party(index, *extra) for index in range(3)]


def misbehaving(fault):
    return [sys.executable, TESTS / "programs" / "misbehave.py", fault]


def assert_failed(done, status, *phrases):
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


def connect_when_open(address):
    for _ in range(600):
        try:
            return socket.create_connection(address, timeout=30)
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise TimeoutError(address)
