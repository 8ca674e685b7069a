"""Who takes part in a matter, and how long to wait for them."""

import ssl

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from mpc.engines import Engine, Security, engine_for
from protocol.errors import BadInput


class Member(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    role: str
    certificate: str
    address: tuple[str, int] | None = None
    """Only parties listen."""

    @property
    def der(self) -> bytes:
        return ssl.PEM_cert_to_DER_cert(self.certificate)

    @property
    def parsed(self) -> x509.Certificate:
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
        if not isinstance(key := self.parsed.public_key(), Ed25519PublicKey):
            raise BadInput(f"the certificate of {self.role} does not hold an Ed25519 key")
        return key


class Distance(msgspec.Struct, frozen=True):
    """What every link of a simulation is made to suffer, in each direction."""

    delay: float
    """One way, in seconds."""
    bits_a_second: float

    def __post_init__(self) -> None:
        if not (0 <= self.delay <= 10 and self.bits_a_second >= 1000):
            raise BadInput("a link has a delay of 0 to 10 s, and at least 1,000 bits a second")


class Roster(msgspec.Struct, frozen=True):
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
    def engine(self) -> Engine:
        return engine_for(len(self.parties), self.colluders, self.security)

    @property
    def tick(self) -> float:
        """Seconds between heartbeats."""
        return min(1.0, self.deadline / 8)

    @property
    def parties(self) -> list[str]:
        return [member.role for member in self.members if member.address]

    def dials(self, role: str) -> list[Member]:
        """Clients call every party, and each party calls those before it."""
        parties = [member for member in self.members if member.address]
        return parties[: self.parties.index(role)] if role in self.parties else parties

    def answers(self, role: str) -> list[Member]:
        return [
            member
            for member in self.members
            if any(dialled.role == role for dialled in self.dials(member.role))
        ]
