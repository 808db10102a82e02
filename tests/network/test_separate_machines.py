"""Runs from a study's [[parties]], over mutual TLS."""

import json
import socket
import ssl
import stat
from contextlib import ExitStack

import pytest
from namespaces import hosts, on

from consortium import Consortium, connect_when_open
from harness import (
    HEART_SITES,
    HUSHRULES,
    MINE,
    finished,
    heart_folder,
    run,
    run_json,
    run_together,
    started,
)


def heart_parts(folder):
    heart_folder(folder)
    return (folder / "study.toml").read_text(), [folder / site for site in HEART_SITES]


def assert_rehearsals_result(group, commands):
    rehearsal = run_json(
        *MINE, "-M4", "--study", group.folder / "joint.toml", "--data", *group.tables
    )
    for done in run_together(commands):
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["joint_run"]["names"] == ["north", "south", "east", "west"]
        assert result | {"joint_run": None} == rehearsal | {"joint_run": None}
        assert len(result["rules"]) == 22


def test_the_hospitals_on_loopback(tmp_path):
    group = Consortium.on_loopback(tmp_path, *heart_parts(tmp_path))
    assert_rehearsals_result(group, group.commands("--json"))


def test_the_hospitals_on_four_hosts(tmp_path):
    addresses = [(f"192.0.2.{index + 1}", 11365) for index in range(4)]
    group = Consortium.at(addresses, tmp_path, *heart_parts(tmp_path))
    commands = group.commands("--json")
    commands[3] += ["--listen", "0.0.0.0:11365"]
    with hosts(4) as names:
        assert_rehearsals_result(group, list(map(on, names, commands)))


def test_strays_are_dropped_quietly_and_parties_start_in_any_order(tmp_path):
    group = Consortium.on_loopback(tmp_path)
    anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
    with ExitStack() as stack:
        processes = [stack.enter_context(started(*group.command(party))) for party in (2, 0)]
        address = group.addresses[2]
        connect_when_open(address).close()
        stack.enter_context(connect_when_open(address))  # stays silent throughout
        with connect_when_open(address) as health_check:
            health_check.sendall(b"GET /health HTTP/1.1\r\n\r\n")
            assert_dropped(health_check)
        with anonymous.wrap_socket(connect_when_open(address)) as no_certificate:
            assert no_certificate.version() == "TLSv1.3"
            assert_dropped(no_certificate)
        anonymous.maximum_version = ssl.TLSVersion.TLSv1_2
        with pytest.raises(OSError):
            anonymous.wrap_socket(connect_when_open(address))
        processes.append(stack.enter_context(started(*group.command(1))))
        for done in map(finished, processes):
            assert done.returncode == 0 and "28 rules" in done.stdout
            assert all(
                line.startswith(("Private", "Only", "  ", "Waiting", "["))
                for line in done.stderr.splitlines()
            )


def assert_dropped(connection):
    try:
        while connection.recv(1000):
            pass
    except (ssl.SSLError, ConnectionError):
        pass  # a timeout is neither, and fails the test


def test_the_connection_test_needs_no_data_and_a_party_may_listen_elsewhere(tmp_path):
    group = Consortium.on_loopback(tmp_path)
    commands = [group.command(party, "--test-connection", data=False) for party in range(3)]
    commands[2] += ["--listen", f"0.0.0.0:{group.addresses[2][1]}"]
    checked = run(*HUSHRULES, "check", "--study", tmp_path / "joint.toml").stdout
    for done in run_together(commands):
        connected, fingerprint = done.stdout.splitlines()
        assert connected.startswith("All 3 parties are connected with mutual TLS 1.3")
        assert fingerprint in checked
    assert "Any 2 of the 3 parties" in checked and "north, south, east" in checked


def test_tls_cannot_be_left_off(tmp_path):
    group = Consortium.on_loopback(tmp_path)
    done = run(*MINE, "-M3", "-I1", "--study", tmp_path / "joint.toml", status=2)
    assert "always uses TLS" in done.stderr
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(group.addresses[1])


def test_keygen_makes_a_private_key_and_never_overwrites(tmp_path):
    run(*HUSHRULES, "keygen", "site", cwd=tmp_path)
    key = tmp_path / "site.key"
    before = key.read_bytes()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "never overwritten" in run(*HUSHRULES, "keygen", "site", cwd=tmp_path, status=2).stderr
    assert key.read_bytes() == before
    key.unlink()
    run(*HUSHRULES, "keygen", "site", cwd=tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["site.crt"]
