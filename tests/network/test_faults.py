"""Every way that a party can fail ends the others with status 3 and its name."""

import errno
import os
import signal
import socket
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from consortium import Consortium, assert_failed, misbehaving
from harness import finished, next_notice, run, run_together, started
from hushrules.study.certificates import write_key_pair


@pytest.fixture
def group(tmp_path):
    return Consortium.on_loopback(tmp_path)


def saving(group, party, *extra, **options):
    return group.command(party, "--out", group.folder / f"out{party}", *extra, **options)


def assert_nothing_saved(group, parties):
    for party in parties:
        assert [p for p in (group.folder / f"out{party}").rglob("*") if p.is_file()] == []


@pytest.mark.parametrize(
    ("fault", "own_status", "own_message", "phrase"),
    [
        ("SIGKILL", -signal.SIGKILL, "", "stopped or lost its connection"),
        ("SIGINT", 130, "Interrupted", "was interrupted"),
        ("SIGTERM", 130, "Interrupted", "was interrupted"),
        ("full-disk", 2, os.strerror(errno.EFBIG), "could not save the result"),
        ("out-of-memory", 2, "ran out of memory", "withdrew"),
        ("huge-message", 3, "", "sent a message that does not fit"),
        ("wrong-size", 3, "", "sent a message that does not fit"),
        ("other-result", 3, "different result", "arrived at a different result"),
        ("other-protocol", 3, "other software", "runs other software: the protocol version is 60"),
    ],
)
def test_a_failing_party_is_named(group, fault, own_status, own_message, phrase):
    commands = [saving(group, 0), saving(group, 1, program=misbehaving(fault)), saving(group, 2)]
    north, south, east = run_together(commands)
    assert_failed(south, own_status, own_message)
    for done in (north, east):
        assert_failed(done, 3, f"party 1 (south) {phrase}")
    assert_nothing_saved(group, range(3))


def test_a_frozen_party_is_named(group):
    with started(*group.command(1, program=misbehaving("SIGSTOP"))):
        for done in run_together([saving(group, party, "--timeout", 5) for party in (0, 2)]):
            assert_failed(done, 3, "party 1 (south) has been silent")
    assert_nothing_saved(group, (0, 2))


def test_an_absent_party_is_named_and_the_others_do_not_go_on(group):
    for done in run_together([saving(group, party, "--timeout", 4) for party in (0, 1)]):
        assert_failed(done, 3, "party 2 (east) did not connect", "refuses connections")
    assert_nothing_saved(group, (0, 1))


def test_a_busy_party_is_not_taken_for_dead(group):
    commands = group.commands("--timeout", 4)
    commands[1] = group.command(1, "--timeout", 4, program=misbehaving("busy"))
    assert [done.returncode for done in run_together(commands)] == [0, 0, 0]


def test_a_party_that_is_still_reading_leaves_when_another_fails(group):
    group.copy_table(2).write_text("nonsense\n")
    commands = group.commands()
    commands[0] = group.command(0, program=misbehaving("stuck-reading"))
    assert_failed(run_together(commands)[0], 3, "party 2 (east) withdrew")


def test_peers_learn_only_that_a_party_with_bad_data_withdrew(group):
    table = group.copy_table(1)
    table.write_text(table.read_text().replace("setosa", "confidential", 1))
    north, south, east = run_together(group.commands())
    assert_failed(south, 2, "confidential", "party2.csv", "class")
    for done in (north, east):
        assert_failed(done, 3, "party 1 (south) withdrew")
        assert "confidential" not in done.stderr and "class" not in done.stderr


def test_differing_studies_name_the_party_and_the_setting(group):
    group.write_study("edited.toml", edit=("digits = 6", "digits = 5"))
    north, south, east = run_together(
        [*group.commands()[:2], group.command(2, study="edited.toml")]
    )
    for done in (north, south):
        assert_failed(done, 3, "party 2 (east) has a different study", "privacy.digits is 5 there")
    assert_failed(east, 3, "has a different study", "privacy.digits is 6 there and 5 here")


def test_fewer_than_two_tables_are_refused_by_all(group):
    for done in run_together([group.command(party, data=party == 1) for party in range(3)]):
        assert_failed(done, 2, "At least two parties must bring a table")


def test_a_dialler_with_another_partys_certificate(group):
    group.write_study("swapped.toml", certificates=("south", "north", "east"))
    commands = [group.command(0, "--timeout", 4, study="swapped.toml", key="south")]
    impostor, east = run_together([*commands, group.command(2, "--timeout", 8)])
    assert_failed(east, 3, "party 0 (north) presented the certificate of party 1 (south)")
    assert_failed(impostor, 3, "party 2 (east) refused our certificate")


def test_a_listener_with_another_partys_certificate(group):
    group.write_study("swapped.toml", certificates=("north", "east", "south"))
    with started(*group.command(2, study="swapped.toml", key="south")):
        done = run(*group.command(0, "--timeout", 4), status=3)
    assert_failed(done, 3, "party 2 (east) presented the certificate of party 1 (south)")


def test_a_dialler_with_an_unlisted_certificate(group):
    write_key_pair(group.folder / "stranger", days=30)
    group.write_study("other.toml", certificates=("stranger", "south", "east"))
    commands = group.commands("--timeout", 5)
    commands[0] = group.command(0, "--timeout", 5, study="other.toml", key="stranger")
    stranger, *others = run_together(commands)
    assert_failed(stranger, 3, "refused our certificate")
    for done in others:
        assert_failed(done, 3, "party 0 (north)", "a certificate that the study does not list")


def test_a_listener_with_an_unlisted_certificate(group):
    write_key_pair(group.folder / "stranger", days=30)
    group.write_study("other.toml", certificates=("north", "south", "stranger"))
    commands = group.commands("--timeout", 5)
    commands[2] = group.command(2, "--timeout", 5, study="other.toml", key="stranger")
    *others, stranger = run_together(commands)
    assert_failed(stranger, 3, "refused our certificate")
    for done in others:
        assert_failed(
            done, 3, "party 2 (east) presented a certificate that the study does not list"
        )


def test_an_expired_certificate(group):
    write_key_pair(group.folder / "old", days=1, now=datetime.now(UTC) - timedelta(days=9))
    group.write_study("joint.toml", certificates=("north", "south", "old"))
    assert_failed(run(*group.command(0), status=3), 3, "certificate of east expired on")
    assert_failed(run(*group.command(2, key="old"), status=2), 2, "certificate of east expired on")
    # TLS refuses it too, as it must when a certificate expires while the parties wait.
    with started(*group.command(2, key="old", program=misbehaving("wrong-clock"))):
        done = run(*group.command(0, "--timeout", 3, program=misbehaving("wrong-clock")), status=3)
    assert_failed(done, 3, "party 2 (east) presented a certificate that has expired")


def test_a_key_that_is_not_this_partys(group):
    done = run(*group.command(0, key="south"), status=2)
    assert "south.key is not the key of the certificate" in done.stderr


def test_a_port_in_use(group):
    with socket.create_server(group.addresses[1]):
        done = run(*group.command(1), status=2)
    assert f"Port {group.addresses[1][1]} is already in use" in done.stderr


def test_ctrl_c_while_waiting_for_the_others(group):
    with ExitStack() as stack:
        north, south = (stack.enter_context(started(*c)) for c in group.commands()[:2])
        for process in (north, south):
            assert "Waiting up to 300 s for" in next_notice(process)
        south.send_signal(signal.SIGINT)
        assert_failed(finished(south), 130, "Interrupted")
        assert_failed(finished(north), 3, "party 1 (south) was interrupted")
