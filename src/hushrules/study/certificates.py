"""A party's key and its self-signed certificate, which the study pins."""

import os
import secrets
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from hushrules.base.errors import InputError
from hushrules.base.saving import PrivateText, Staging
from hushrules.study.settings import Certified

_CLOCK_SLACK = timedelta(days=1)  # a peer's clock may be behind


def write_key_pair(stem: Path, days: int, now: datetime | None = None) -> tuple[Path, Path, str]:
    """Write `stem`.key, readable by its owner only, and `stem`.crt. Never overwrites either.

    Returns the two paths and the certificate's digest.
    """
    now = now or datetime.now(UTC)
    key = ec.generate_private_key(ec.SECP256R1())
    # OpenSSL looks trusted certificates up by subject, so no two may share one.
    subject = x509.Name(
        [x509.NameAttribute(NameOID.COMMON_NAME, f"hushrules party {secrets.token_hex(8)}")]
    )
    certificate = (
        x509.CertificateBuilder(
            issuer_name=subject,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - _CLOCK_SLACK,
            not_valid_after=now + timedelta(days=days),
        )
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key_path, certificate_path = Path(f"{stem}.key"), Path(f"{stem}.crt")
    for path in filter(os.path.lexists, (key_path, certificate_path)):
        raise InputError(f"{path} exists, and keys are never overwritten. Choose another name.")
    public = certificate.public_bytes(pem).decode()
    with Staging(key_path.parent) as staging:
        staging.write({key_path.name: PrivateText(private.decode()), certificate_path.name: public})
    return key_path, certificate_path, certificate_digest(certificate)


def certificate_digest(certificate: x509.Certificate) -> str:
    """What two people read to each other to be sure that they hold the same certificate."""
    return certificate.fingerprint(hashes.SHA256()).hex()


def member_certificate(member: Certified) -> x509.Certificate:
    try:
        return x509.load_der_x509_certificate(b64decode(member.certificate))
    except ValueError:
        raise InputError(
            f"The certificate of {member.name} is damaged. Get its .crt file again."
        ) from None


def certificate_problem(member: Certified) -> str | None:
    """Why this certificate cannot be used today, if it cannot."""
    certificate, now = member_certificate(member), datetime.now(UTC)
    if now > certificate.not_valid_after_utc:
        return (
            f"The certificate of {member.name} expired on "
            f"{certificate.not_valid_after_utc:%Y-%m-%d}. Its owner must make a new one with "
            "`hushrules keygen` and send the .crt file to all."
        )
    if now < certificate.not_valid_before_utc:
        return (
            f"The certificate of {member.name} is not valid before "
            f"{certificate.not_valid_before_utc:%Y-%m-%d}. Check both machines' clocks."
        )
    return None
