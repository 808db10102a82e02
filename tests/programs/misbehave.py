"""`python -m protocols.mine` with one fault built in, named by the first argument."""

import os
import resource
import signal
import sys
import time
from dataclasses import replace

from hushrules.mining.job import Miner
from hushrules.reading import reader
from protocols.mine import MiningJob
from protocols.mining import run
from protocols.net import agreement, link, tls
from protocols.running import command

fault = sys.argv.pop(1)
find_rules, read_parts, outcome = Miner.mine, reader.read_parts, run._outcome


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(1000))


async def fail_midway(miner, *arguments):
    Miner.mine = find_rules  # the private view mines too
    role = miner.joint.calculator
    if fault.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, fault))
    elif fault == "full-disk":
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    elif fault == "out-of-memory":
        raise MemoryError
    elif fault == "huge-message":
        for peer in role.runtime.links.values():
            peer.transport.write(link._HEADER.pack(link.Frame.DATA, 0, 0, link.MAX_MESSAGE + 1))
    elif fault == "wrong-size":
        send = link.Link.send
        link.Link.send = lambda peer, label, data, *frame: send(peer, label, data + b"!", *frame)
    elif fault == "cut":
        role.links._links[1].transport.abort()
    elif fault == "lie":
        tell = role.site_links.tell
        role.site_links.tell = lambda opened: tell(~opened)
    return await find_rules(miner, *arguments)


Miner.mine = fail_midway
if fault == "busy":
    reader.read_parts = lambda *arguments: spin(7) or read_parts(*arguments)
elif fault == "stuck-reading":
    reader.read_parts = lambda *arguments: time.sleep(1000)
elif fault == "other-result":
    run._outcome = lambda *arguments: replace(outcome(*arguments), common="another")
elif fault == "other-protocol":
    agreement.PROTOCOL_VERSION *= 10
elif fault == "wrong-clock":
    tls.certificate_problem = lambda member: None
command.main(MiningJob())
