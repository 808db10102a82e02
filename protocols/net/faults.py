"""Why a joint run ends early. Peers are told a cause from this list and no more."""

from collections.abc import Sequence
from enum import IntEnum

from hushrules.base.errors import HushrulesError, JointRunError
from protocols.net.seat import role_name


class Cause(IntEnum):
    NONE = 0
    WITHDREW = 1
    INTERRUPTED = 2
    CANNOT_SAVE = 3
    ABSENT = 4
    LOST = 5
    SILENT = 6
    GARBLED = 7
    MISMATCH = 8
    CERTIFICATE = 9
    OTHER_RESULT = 10
    OUT_OF_STEP = 11
    TWICE = 12
    CONTRADICTS = 13
    LINK = 14


_AGAIN = "Then start every party again."
EXPLANATIONS = {
    Cause.WITHDREW: f"withdrew. Its operator has the reason and must mend it. {_AGAIN}",
    Cause.INTERRUPTED: "was interrupted. Start every party again.",
    Cause.CANNOT_SAVE: f"could not save the result. It must free disk space. {_AGAIN}",
    Cause.ABSENT: "did not connect in time. Check that it runs, and the addresses and firewalls.",
    Cause.LOST: f"stopped or lost its connection. Check its machine. {_AGAIN}",
    Cause.SILENT: f"has been silent for longer than --timeout. Check its machine. {_AGAIN}",
    Cause.GARBLED: "sent a message that does not fit the protocol. Check that it runs this job.",
    Cause.MISMATCH: "has a different study or release. Compare the fingerprints.",
    Cause.CERTIFICATE: "has a certificate problem. Compare the certificates in the studies.",
    Cause.OTHER_RESULT: "arrived at a different result. Reinstall the same release everywhere.",
    Cause.OUT_OF_STEP: "finished before the protocol did. Check that all run the same code.",
    Cause.TWICE: "has dialled twice. Only one of its processes can take part: end the other.",
    Cause.CONTRADICTS: "told a site something other than the rest did. Check its software.",
    Cause.LINK: f"lost the link between them. Check the party and the site's network. {_AGAIN}",
}


class Fault(JointRunError):
    """A failure that is put down to some parties."""

    def __init__(self, cause: Cause, parties: Sequence[int], message: str) -> None:
        super().__init__(f"The joint run failed: {message}")
        self.cause = cause
        self.parties = parties


def garbled(sender: int) -> Fault:
    """The error for values that no party who follows the protocol would have sent."""
    return Fault(Cause.GARBLED, [sender], f"{role_name(sender)} {EXPLANATIONS[Cause.GARBLED]}")


class Interrupted(HushrulesError):
    status = 130

    def __init__(self) -> None:
        super().__init__("Interrupted.")
