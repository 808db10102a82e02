"""Loading a study's [[parties]] and [[sites]], with their certificates."""

import re
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from hushrules.base import limits
from hushrules.base.documents import convert, parse_toml, read_text, refuse_repeats
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key
from hushrules.study.settings import Certified, Member, split_address

C = TypeVar("C", bound=Certified)

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")


def load_parties(path: Path) -> tuple[Member, ...]:
    """The [[parties]] of a study file, which needs nothing else for this."""
    listed = parse_toml(read_text(path), str(path)).get("parties")
    if not listed or not isinstance(listed, list):
        raise InputError(f"{path} has no [[parties]]. Add a table for each party.")
    members = (convert(raw, Member, str(path), f"parties[{i}]") for i, raw in enumerate(listed))
    return loaded_members(tuple(members), (), str(path), path.parent)[0]


def loaded_members(
    parties: tuple[Member, ...], sites: tuple[Certified, ...], source: str, folder: Path
) -> tuple[tuple[Member, ...], tuple[Certified, ...]]:
    """Both, with each certificate in place of its path from `folder`."""
    if sites and not parties:
        raise InputError(f"{source}: [[sites]] need [[parties]] to dial. List three or more.")
    if not parties:
        return (), ()
    check_party_count(len(parties), f"{source}: parties")
    check_site_count(len(sites), f"{source}: sites")
    names = (member.name for member in (*parties, *sites))
    refuse_repeats(names, name_key, f"{source}: parties{' and sites' * bool(sites)}: name")
    refuse_repeats((party.address for party in parties), str, f"{source}: parties: address")
    for index, party in enumerate(parties):
        if not split_address(party.address):
            raise InputError(
                f'{source}: parties[{index}].address is "{party.address}". Write it as "host:port".'
            )
    owners: dict[str, str] = {}

    def loaded(member: C, key: str) -> C:
        certificate = _certificate(folder, member.certificate, f"{source}: {key}.certificate")
        if (owner := owners.setdefault(certificate, member.name)) != member.name:
            raise InputError(
                f"{source}: {key}.certificate is also another party's, that of {owner}. "
                "Each makes its own with `hushrules keygen`."
            )
        return replace(member, certificate=certificate)

    return (
        tuple(loaded(party, f"parties[{index}]") for index, party in enumerate(parties)),
        tuple(loaded(site, f"sites[{index}]") for index, site in enumerate(sites)),
    )


def _certificate(folder: Path, name: str, where: str) -> str:
    try:
        pem = _PEM.search(read_text(folder / name))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if not pem:
        raise InputError(
            f"{where}: {name} holds no PEM certificate. Use the .crt file from `hushrules keygen`."
        )
    return "".join(pem[1].split())


def check_party_count(count: int, where: str) -> None:
    if count < limits.MIN_PARTIES:
        raise InputError(
            f"{where}: a joint run needs at least {limits.MIN_PARTIES} parties, because with "
            "fewer a share is the secret itself. Add a party that holds no data."
        )
    if count > limits.MAX_PARTIES:
        raise InputError(
            f"{where}: {count} parties, and the limit is {limits.MAX_PARTIES}. Use fewer."
        )


def check_site_count(count: int, where: str) -> None:
    if count > limits.MAX_SITES:
        raise InputError(
            f"{where}: {count:,} sites, and the limit is {limits.MAX_SITES}. Use fewer, or let "
            "those that may pool their tables take part as one."
        )
