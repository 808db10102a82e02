"""The ways a command fails, each with its exit status."""

OUT_OF_MEMORY = "This machine ran out of memory. Use fewer rows or columns."


class HushrulesError(Exception):
    """A failure whose message names the cause and the remedy, so no traceback is shown."""

    status = 1


class InputError(HushrulesError):
    """Our own input is wrong. The message may quote private data, so it stays at this site."""

    status = 2


class JointRunError(HushrulesError):
    """The joint run failed because of another party or the network."""

    status = 3


class Refusal(InputError):
    """Raised by every party at the same point of a protocol, on public facts."""
