"""Spread: whatever is published about some rows must rest on several sites."""

from typing import NamedTuple

from hushrules.study.settings import Privacy


class Spread(NamedTuple):
    """Each site counts at most `cap` of its rows, and together they must reach `needed`."""

    cap: int
    needed: int

    @classmethod
    def of(cls, privacy: Privacy, tables: int) -> "Spread":
        """With one or two tables, this is the same as having `min_rows` rows in all."""
        sites = min(privacy.min_sites, tables)
        return cls(privacy.min_rows, max(sites - 1, 1) * privacy.min_rows)

    @property
    def takes_two_sites(self) -> bool:
        """Otherwise a figure may be one site's anyway."""
        return self.needed > self.cap
