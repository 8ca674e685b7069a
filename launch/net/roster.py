"""Who takes part in a matter: their keys, certificates and addresses, and how long to wait.

Certificates are self-signed. Trust comes from pinning them, not from an authority.
"""

import datetime
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from launch.net.simulated import Distance
from mpc.engines import Scheme, Security, engine_for
from protocol.errors import BadInput
from protocol.messaging.wire import VERSION

_NO_CHECK_TIME = 0x200000
"""OpenSSL's flag. Dates are checked when a matter begins, and it may then outlast them."""


@dataclass(frozen=True)
class Identity:
    """A role's private key and its certificate."""

    key: Ed25519PrivateKey = field(repr=False)
    certificate: str
    """PEM."""


def new_identity(name: str, days: float = 7) -> Identity:
    """A fresh Ed25519 key, with a certificate in this name that is valid for so many days."""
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


class Member(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One role, as every other knows it. The certificate is PEM."""

    role: str
    certificate: str
    address: tuple[str, int] | None = None
    """Only parties listen."""

    @property
    def der(self) -> bytes:
        """The certificate, as TLS shows it."""
        return ssl.PEM_cert_to_DER_cert(self.certificate)

    @property
    def parsed(self) -> x509.Certificate:
        """The certificate. Raises `BadInput` if it is not PEM."""
        try:
            return x509.load_pem_x509_certificate(self.certificate.encode())
        except ValueError:
            raise BadInput(f"the certificate of {self.role} is not a PEM certificate") from None

    @property
    def name(self) -> str:
        """The organisation's, as its certificate gives it."""
        names = self.parsed.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        return str(names[0].value) if names else self.role

    @property
    def public_key(self) -> Ed25519PublicKey:
        """The certificate's key. Raises `BadInput` unless it is Ed25519."""
        if not isinstance(key := self.parsed.public_key(), Ed25519PublicKey):
            raise BadInput(f"the certificate of {self.role} does not hold an Ed25519 key")
        return key


class Roster(msgspec.Struct, frozen=True):
    """All the roles of a matter, and the terms of the links between them."""

    members: tuple[Member, ...]
    deadline: float = 60
    """Seconds of silence after which a role counts as stalled. Busy roles send heartbeats."""
    patience: float = 3600
    """Seconds that a party waits for the next move of a role that is alive."""
    subject: str = ""
    """If set, the roles compare it before anything else is said."""
    colluders: int | None = None
    """How many parties may collude. By default one of three, and otherwise all but one."""
    distance: Distance | None = None
    security: Security = "passive"
    deviation: tuple[int, int] | None = None
    """For an experiment: this party, from 1, flips a bit in its message with this number."""
    settings: dict[str, str] = {}
    """A digest of each part of the subject, to say where two differ."""

    @property
    def engine(self) -> Scheme:
        """The scheme of secret sharing for these parties. Raises `ValueError` if there is none."""
        return engine_for(len(self.parties), self.colluders, self.security)

    @property
    def tick(self) -> float:
        """Seconds between heartbeats."""
        return min(1.0, self.deadline / 8)

    @property
    def parties(self) -> list[str]:
        """The roles that hold shares, in order of rank."""
        return [member.role for member in self.members if member.address]

    def dials(self, role: str) -> list[Member]:
        """The members that this role calls: every party, or for a party those before it."""
        parties = [member for member in self.members if member.address]
        return parties[: self.parties.index(role)] if role in self.parties else parties

    def answers(self, role: str) -> list[Member]:
        """The members that call this role."""
        return [
            member
            for member in self.members
            if any(dialled.role == role for dialled in self.dials(member.role))
        ]
