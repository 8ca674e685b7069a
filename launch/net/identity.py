"""Keys and self-signed certificates. Trust comes from pinning, not from an authority."""

import datetime
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from protocol.messaging.wire import VERSION

_NO_CHECK_TIME = 0x200000
"""OpenSSL's flag. Dates are checked when a matter begins, and it may then outlast them."""


@dataclass(frozen=True)
class Identity:
    key: Ed25519PrivateKey = field(repr=False)
    certificate: str
    """PEM."""


def new_identity(name: str, days: float = 7) -> Identity:
    key = Ed25519PrivateKey.generate()
    # OpenSSL looks pinned certificates up by subject, so no two may share one.
    subject = x509.Name(
        [
            x509.NameAttribute(x509.NameOID.COMMON_NAME, name),
            x509.NameAttribute(x509.NameOID.SERIAL_NUMBER, secrets.token_hex(8)),
        ]
    )
    now = datetime.datetime.now(datetime.UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .sign(key, None)
    )
    return Identity(key, certificate.public_bytes(serialization.Encoding.PEM).decode())


def tls_context(identity: Identity, pinned: Iterable[str], *, server: bool) -> ssl.SSLContext:
    """TLS 1.3 that demands one of the pinned certificates of its peer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= _NO_CHECK_TIME
    context.set_alpn_protocols([f"disclose/{VERSION}"])
    if server:
        context.num_tickets = 0  # no resumption: every connection shows its certificate
    context.load_verify_locations(cadata="".join(pinned))
    # The ssl module reads keys only from files, so this one touches the disk encrypted.
    password = secrets.token_hex(32).encode()
    key = identity.key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(password),
    )
    with tempfile.NamedTemporaryFile() as file:
        file.write(key + identity.certificate.encode())
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context
