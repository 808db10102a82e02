"""Before the start a site may come and go. After it, a lost site ends the run and is named."""

import signal
from contextlib import ExitStack

import pytest

from consortium import DialOut, assert_failed, misbehaving
from harness import finished, run, run_together, started
from hushrules.study.certificates import write_key_pair


@pytest.fixture
def group(tmp_path):
    return DialOut.of(tmp_path)


def wait_for(process, words):
    assert any(words in line for line in process.stderr), f"it ended without saying {words}"


def test_an_absent_site_is_named_to_all(group):
    commands = group.commands("--wait", 6)
    del commands[2]
    for done in run_together(commands):
        assert_failed(done, 3, "Waiting up to 6 s for", "site 2 (cedar) did not connect in time")


@pytest.mark.parametrize(
    ("fault", "phrase"),
    [
        ("SIGKILL", "stopped or lost its connection"),
        ("SIGSTOP", "has been silent"),
        ("full-disk", "could not save the result"),
        ("wrong-size", "sent a message that does not fit"),
        ("other-result", "arrived at a different result"),
    ],
)
def test_a_site_that_fails_in_the_run_is_named_and_nobody_has_a_result(group, fault, phrase):
    folder, patience = group.parties.folder, ["--timeout", 4, "--wait", 60]
    others = [c for number, c in enumerate(group.commands(*patience)) if number != 1]
    with started(*group.site(1, "--out", folder / "own", program=misbehaving(fault))):
        results = run_together([[*c, "--out", folder / f"out{n}"] for n, c in enumerate(others)])
    for done in results:
        assert_failed(done, 3, f"site 1 (birch) {phrase}")
    assert not [path for path in folder.glob("out*/**/*") if path.is_file()]


def test_one_cut_link_is_put_down_to_its_site_everywhere(group):
    commands = group.commands()
    commands[0] = group.site(0, program=misbehaving("cut"))
    for done in run_together(commands):
        assert_failed(done, 3, "site 0 (alder)")


def test_a_party_that_is_still_reading_is_shown_as_awaited(group):
    commands = group.commands()
    commands[4] = group.party(1, "--data", group.tables[0], program=misbehaving("stuck-reading"))
    with ExitStack() as stack:
        alder, *_ = [stack.enter_context(started(*command)) for command in commands]
        wait_for(alder, "Still reading a table: party 1 (south).")


def test_a_site_notices_a_party_that_tells_it_something_else(group):
    commands = group.commands()
    commands[4] = group.party(1, program=misbehaving("lie"))
    for done in run_together(commands):
        assert_failed(done, 3, "party 1 (south) told a site something other than the rest did")


def test_the_others_wait_while_a_site_gets_everything_wrong_and_then_right(group):
    folder, write_study = group.parties.folder, group.parties.write_study
    write_key_pair(folder / "stranger", days=30)
    write_study("edited.toml", edit=("digits = 6", "digits = 5"))
    write_study("unlisted.toml", edit=("birch.crt", "stranger.crt"))
    study = (folder / "joint.toml").read_text().replace("birch.crt", "stranger.crt")
    (folder / "swapped.toml").write_text(
        study.replace("cedar.crt", "birch.crt").replace("stranger.crt", "cedar.crt")
    )
    (folder / "bad.csv").write_text("nonsense\n")
    with ExitStack() as stack:

        def start(command):
            return stack.enter_context(started(*command))

        parties = [start(group.party(index, "--timeout", 4, "--wait", 200)) for index in range(3)]
        north, alder = parties[0], start(group.site(0))
        wait_for(alder, "for site 1 (birch) and site 2 (cedar).")

        done = run(*group.site(1, study="unlisted.toml", key="stranger"), status=3)
        assert "refused our certificate" in done.stderr
        wait_for(north, "presented a certificate that the study does not list")
        run(*group.site(1, study="swapped.toml", key="cedar"), status=3)
        wait_for(north, "presented the certificate of site 2 (cedar)")
        done = run(*group.site(1, study="edited.toml"), status=3)
        assert "has a different study: privacy.digits is 6 there and 5 here" in done.stderr
        wait_for(north, "it has a different study: privacy.digits is 5 there")
        run(*group.site(1)[:-1], folder / "bad.csv", status=2)

        # Killed, then frozen until it is missed, and then replaced by another process.
        killed = start(group.site(1))
        wait_for(killed, "for site 2 (cedar).")
        killed.kill()
        frozen = start(group.site(1))
        wait_for(frozen, "for site 2 (cedar).")
        frozen.send_signal(signal.SIGSTOP)
        wait_for(north, "site 1 (birch): it lost its link, and may dial again")
        frozen.send_signal(signal.SIGCONT)
        wait_for(north, "for site 2 (cedar).")
        birch = start(group.site(1))
        assert_failed(finished(frozen), 3, "site 1 (birch) has dialled twice")

        results = list(map(finished, [start(group.site(2)), birch, alder, *parties]))
    assert [done.returncode for done in results] == [0] * 6, [done.stderr for done in results]
    assert len({done.stdout for done in results}) == 1 and "28 rules" in results[0].stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: [*c, "--site", "brich"], 'no site "brich". Did you mean'),
        (lambda c: c[:-2], "A site brings a table"),
        (lambda c: [*c, "-I0"], "-I has no use in a site"),
        (lambda c: [*c, "--site", "birch"], "alder.key is not the key of the certificate"),
    ],
)
def test_a_wrong_command_is_refused_before_dialling(group, change, words):
    assert words in run(*change(group.site(0)), status=2).stderr
