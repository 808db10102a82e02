"""Plays all of `STORIES` at the real gate. Each party saves what it sent and told its operator."""

import json
from pathlib import Path

from site_runs import STORIES, patients, run_on, study_with

import protocols
from cases import Case
from hushrules.base.errors import Refusal
from hushrules.privacy.history import review
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from protocols.net.link import Link
from protocols.running import gate

sent, told = [], []
send = Link.send


def record(link, label, payload):
    sent.append(len(payload))
    send(link, label, payload)


async def play(party):
    Link.send, gate.party_notice = record, told.append
    key = Path(f"{party.index}.key")
    key.write_text(f"the secret of party {party.index}")
    views = {name: [] for name in STORIES}
    for name, attempts in STORIES.items():
        history = []
        for number, attempt in enumerate(attempts):
            study = study_with(**attempt.settings or {})
            rows = patients(party.index, attempt.rows[party.index])
            reason = "agreed" * (party.index in attempt.approving)
            run = run_on(rows, key, study, reason, holders=attempt.holders, id=2**48 - 1 - number)
            joint = Joint(party, [Site(party.index, Case(study, [rows]).table(0))], range(3))
            refusal = None
            try:
                await gate.pass_gate(study, joint, 0, review(run, history))
                history.append(run)
            except Refusal as error:
                refusal = str(error)
            views[name].append({"refusal": refusal, "sent": sorted(sent), "told": " ".join(told)})
            sent.clear()
            told.clear()
    Path(f"view{party.index}.json").write_text(json.dumps(views))


protocols.run(play, {"gate": "whether the run may go ahead"})
