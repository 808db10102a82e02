"""`python -m protocols.mine`, where party 0 saves the shares that it gets from site 0."""

import os
from types import SimpleNamespace

from protocols.mine import MiningJob
from protocols.net.seat import FIRST_SITE
from protocols.running import command
from protocols.running.launcher import launched_index
from protocols.shares import shamir
from protocols.shares.site_links import LinksToSites

add = LinksToSites._add


def record(links, site, label, piece):
    if site == FIRST_SITE:
        with open(os.environ["RECORD"], "ab") as file:
            file.write(piece)
    return add(links, site, label, piece)


if launched_index() == 0:
    LinksToSites._add = record
if launched_index() == FIRST_SITE and os.environ.get("UNMASKED"):
    shamir.os = SimpleNamespace(urandom=bytes)
MiningJob.module = "programs.record_site"
command.main(MiningJob())
