"""The time before a run starts: who is still awaited, and telling the people who wait."""

from collections.abc import Mapping
from math import inf

from hushrules.base.text import notify
from protocols.net.link import Frame, Link
from protocols.net.seat import Seat, is_site

_NOTICE_SECONDS = 3
_REMINDER_SECONDS = 900


class Lobby:
    """Sites have no links to each other, so each computing party calls a roll for them.

    A roll lists the peers that the party lacks, and itself while it reads its table. A party
    starts once every roll is empty, and a site once every party has started.
    """

    def __init__(self, seat: Seat, links: Mapping[int, Link]) -> None:
        self.is_ready = False  # this process has its table
        self.started: set[int] = set()  # the parties that are known to have
        self.rolls: dict[int, bytes] = {}  # by party
        self.waited = 0.0  # for the absent: a party may read for as long as it takes
        self._seat, self._links = seat, links
        self._called: dict[Link, bytes] = {}
        self._notice = ""
        self._clock = self._noticed = self._looked = 0.0

    def unlinked(self) -> list[int]:
        peers = (*self._seat.accepts, *self._seat.dials)
        return sorted(peer for peer in peers if peer not in self._links)

    def absent(self) -> list[int]:
        """Those who lack a link to this process or, as far as it has heard, to another."""
        reported = {peer for party, roll in self.rolls.items() for peer in roll if peer != party}
        return sorted(reported.union(self.unlinked()) - {self._seat.index})

    def may_start(self) -> bool:
        seat = self._seat
        if seat.is_site:
            return self.started == {*seat.parties}
        others = [party for party in seat.parties if party != seat.index] if seat.sites else []
        return not self.unlinked() and all(self.rolls.get(party) == b"" for party in others)

    def start(self) -> None:
        self.started.add(self._seat.index)
        self.rolls.clear()
        for peer in filter(is_site, self._links):
            self._links[peer].send_frame(Frame.START)

    def may_dial_again(self, peer: int) -> bool:
        """Whether the link to this peer is a site's, and has carried nothing of the run yet."""
        if self._seat.is_site:
            return peer not in self.started
        return is_site(peer) and not self.started

    def call_roll(self, to_sites: bool = False) -> None:
        if self._seat.is_site or self.started or not self._seat.sites:
            return
        roll = bytes(self.unlinked() + [self._seat.index] * (not self.is_ready))
        for peer, link in self._links.items():
            if (to_sites or not is_site(peer)) and self._called.get(link) != roll:
                link.send_frame(Frame.ROLL, roll)
                self._called[link] = roll

    def forget(self, link: Link) -> None:
        self._called.pop(link, None)

    def pass_time(self, seconds: float, obstacles: str) -> None:
        """Say who is awaited when that changes, but less often while they are many."""
        seat, absent = self._seat, self.absent()
        reading = [party for party, roll in self.rolls.items() if party in roll]
        self.waited += seconds * bool(absent)
        self._clock += seconds
        pause = _NOTICE_SECONDS + len(absent) / 4 * bool(self._notice)
        # A launcher watches its own processes.
        if self._clock < self._looked + pause or seat.wait == inf or not (absent or reading):
            return
        notice = f"{seat.listing(absent or reading)}.{obstacles if seat.sites else ''}"
        notice = f"for {notice}" if absent else f"Still reading a table: {notice}"
        if notice != self._notice or self._clock > self._noticed + _REMINDER_SECONDS:
            left = _duration(seat.wait - self.waited * bool(self._notice))
            notify(f"Waiting up to {left} {notice}" if absent else notice)
            self._notice, self._noticed = notice, self._clock
        self._looked = self._clock


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.3g} h" if seconds >= 3600 else f"{max(seconds, 0):.0f} s"
