"""Mines many cases securely in one launch. Arguments: names of case lists in `CASE_LISTS`."""

import json
import sys

import protocols
from hushrules.mining.job import mine
from hushrules.mining.tested import appraisal
from hushrules.mining.tested import search as tested_search
from hushrules.mining.thesis import search
from hushrules.privacy.statement import mining_disclosure
from hushrules.statistics.joint import Joint
from hushrules.statistics.site import Site
from protocols.mining import slots
from protocols.mining.run import SEARCHES
from protocols.net.link import Link
from protocols.shares.ledger import Ledger
from secure_cases import CASE_LISTS

sent = []
send = Link.send


def record(link, label, payload):
    sent.append((link.peer_pid, label, len(payload)))
    send(link, label, payload)


async def mine_all(party):
    Link.send = record
    if "--tiny-blocks" in sys.argv:
        slots._BATCH_SLOTS, slots._BLOCK_CANDIDATES, search._BATCH_SUMS = 10, 150, 60
        tested_search._BATCH_CANDIDATES, appraisal._BATCH_CELLS = 7, 50
    outcomes = []
    for case in CASE_LISTS[sys.argv[1]](party.count):
        ledger = party.runtime.ledger = Ledger(mining_disclosure(case.study).openings)
        joint = Joint(party, [Site(party.index, case.table(party.index))], range(len(case.parts)))
        result = await mine(case.study, joint, SEARCHES[case.study.privacy.reveal])
        outcomes.append({"result": result.to_json(), "ledger": ledger.to_jsonl()})
    if "--sizes" in sys.argv:
        with open(f"sizes{party.index}.json", "w") as file:
            json.dump(sorted(sent), file)
    return json.dumps(outcomes)


protocols.run(mine_all, {})
