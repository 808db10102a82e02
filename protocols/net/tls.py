"""Mutual TLS 1.3 that trusts the study's certificates and nothing else."""

import ssl
import tempfile
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path

from hushrules.base.errors import InputError, JointRunError
from hushrules.study.certificates import certificate_problem
from hushrules.study.settings import Certified


class Credentials:
    """This process's key, and the certificates that the study pins for it and for its peers."""

    def __init__(self, members: Mapping[int, Certified], index: int, key: Path) -> None:
        for place, member in members.items():
            if problem := certificate_problem(member):
                raise (InputError if place == index else JointRunError)(problem)
        self._pinned = {place: b64decode(member.certificate) for place, member in members.items()}
        self._index = index
        self._key = key
        try:
            self.client_context = self._context(ssl.PROTOCOL_TLS_CLIENT)
            self.server_context = self._context(ssl.PROTOCOL_TLS_SERVER)
        except ssl.SSLError as error:
            cause = (
                f"is not the key of the certificate that the study lists for {members[index].name}"
                if error.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
                else "is not a private key without a passphrase"
            )
            raise InputError(
                f"{key} {cause}. Check -I or --site, and give the .key file that `hushrules "
                "keygen` made with that certificate."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot load the key {key}: {error.strerror}. Check --key and free space."
            ) from None
        self.server_context.num_tickets = 0  # every connection shows its certificate

    def _context(self, side: ssl._SSLMethod) -> ssl.SSLContext:
        context = ssl.SSLContext(side)  # unlike the default context, it trusts no authority
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False  # `holder` ties the certificate to a party instead
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=b"".join(self._pinned.values()))
        with tempfile.TemporaryDirectory() as folder:  # ssl reads its own certificate from a file
            certificate = Path(folder, "own.crt")
            certificate.write_text(ssl.DER_cert_to_PEM_cert(self._pinned[self._index]))
            context.load_cert_chain(certificate, self._key, password=b"")
        return context

    def holder(self, connection: ssl.SSLObject) -> int | None:
        """The index whose pinned certificate the other end has proved to hold."""
        presented = connection.getpeercert(binary_form=True)
        return next((index for index, own in self._pinned.items() if own == presented), None)
