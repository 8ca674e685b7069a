"""The matter file: all that the organisations agree on before anything is shared."""

import datetime
import hashlib
import re
import secrets
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec.structs import asdict

from launch.engine import Parties, Preprocessing
from launch.files import read_file
from launch.net.roster import Member, Roster
from mpc.budget import EXTRA_BITS
from protocol import roles
from protocol.documents.scope import Scope
from protocol.errors import BadInput
from protocol.policies import Terms

FORMAT = 2
"""It fixes the rules of play too: a matter that began under format 1 ends under its rules."""
MAX_BATES = 9_999_999
_MAX_BYTES = 1 << 20
_YEARS = 10 * 365 * 86_400


class Earlier(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The productions that this one follows, and where their numbering ended."""

    matters: tuple[str, ...]
    """Their matter files' digests."""
    prefix: str
    next_number: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATES)]
    next_claim: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATES)]


class Caption(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What heads the reports and the load files."""

    name: str = ""
    date: str = ""
    legend: str = ""
    """Of confidentiality."""
    earlier: Earlier | None = None


class Agreement(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What the matter is about."""

    id: str
    """Random, so that no record of one matter can pass for another's."""
    policy: Terms
    request: str = ""
    featuriser: str | None = None
    """Its digest."""
    rehearsal: bool = False
    """One machine played every role."""
    scope: Scope | None = None
    caption: Caption | None = None

    @property
    def earlier(self) -> Earlier | None:
        return self.caption.earlier if self.caption else None

    @property
    def producers(self) -> tuple[str, ...]:
        return roles.producers(self.policy.producer_count)

    @classmethod
    def rehearsed(
        cls,
        terms: Terms,
        featuriser: str | None,
        scope: Scope | None = None,
        caption: Caption | None = None,
    ) -> Self:
        request = getattr(terms, "request", None) or ""
        return cls(secrets.token_hex(16), terms, request, featuriser, True, scope or None, caption)


class Matter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    deadline: float
    """Seconds of silence after which a connection counts as lost."""
    agreement: Agreement
    roles: tuple[Member, ...]
    colluders: int | None = None
    """How many parties may pool what they see and still learn nothing."""
    security: Literal["active"] | None = None
    """Without it, as in every file of format 1, the matter is passive."""

    @classmethod
    def of(cls, agreement: Agreement, roster: Roster, format: int = FORMAT) -> Self:
        security: Literal["active"] | None = "active" if roster.security == "active" else None
        return cls(
            format, float(roster.deadline), agreement, roster.members, roster.colluders, security
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        data = read_file(path, _MAX_BYTES)
        try:
            text = data.decode("utf-16" if data[:1] in b"\xff\xfe" else "utf-8-sig")
            parsed = msgspec.toml.decode(text)
            if parsed.get("format") in range(1, FORMAT + 1):
                matter = msgspec.convert(parsed, cls)
                matter.require_sound()
                return matter
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not a sound matter file: {error}") from None
        raise BadInput(f"{path}: not a matter file of format 1 to {FORMAT}")

    def to_toml(self) -> bytes:
        import tomli_w

        # A string of several lines would lose a carriage return, and so change the digest.
        multiline = "\r" not in self.agreement.request
        content = _without_none(msgspec.to_builtins(self))
        return tomli_w.dumps(content, multiline_strings=multiline).encode()

    @property
    def digest(self) -> str:
        """Of the content, so comments and line ends do not count."""
        content = _without_none(msgspec.to_builtins(self))
        return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()

    @property
    def roster(self) -> Roster:
        # People review for days, so a role that is alive is waited for.
        return Roster(
            self.roles,
            self.deadline,
            _YEARS,
            self.digest,
            self.colluders,
            security=self.security or "passive",
            settings=self._settings(),
        )

    def _settings(self) -> dict[str, str]:
        named = asdict(self.agreement) | asdict(self) | {"roles": [one.role for one in self.roles]}
        del named["agreement"]
        named["policy"] = self.agreement.policy.__struct_config__.tag
        named |= {f"policy.{name}": one for name, one in asdict(self.agreement.policy).items()}
        for member in self.roles:
            named[f"the certificate of {member.role}"] = member.certificate
            named[f"the address of {member.role}"] = member.address
        encoded = {name: msgspec.json.encode(one) for name, one in named.items()}
        return {name: hashlib.sha256(one).hexdigest()[:16] for name, one in encoded.items()}

    def member(self, role: str) -> Member:
        return next(member for member in self.roles if member.role == role)

    def public_key(self, role: str) -> Ed25519PublicKey:
        return self.member(role).public_key

    @property
    def committee(self) -> Parties | None:
        """None for the one party of the plaintext engine."""
        if (count := len(self.roster.parties)) == 1:
            return None
        preprocessing: Preprocessing = "ot" if (self.colluders or 1) > 1 else "auto"
        return Parties(count, preprocessing, security=self.roster.security)

    @property
    def party_keys(self) -> list[Ed25519PublicKey]:
        return [self.public_key(party) for party in Roster(self.roles).parties]

    def require_sound(self) -> None:
        parties, names = Roster(self.roles).parties, [member.role for member in self.roles]
        clients = [*self.agreement.producers, roles.REQUESTER, roles.COURT]
        expected = [roles.TRUSTED] if parties == [roles.TRUSTED] else roles.committee(len(parties))
        if parties != list(expected) or sorted(names) != sorted([*clients, *parties]):
            raise BadInput("it must name its producers, a requester, a court and parties in order")
        if len({self.public_key(name).public_bytes_raw() for name in names}) < len(names):
            raise BadInput("two roles have the same key; each needs its own")
        addresses = [member.address for member in self.roles if member.address]
        if len(set(addresses)) < len(addresses) or not all(0 < at < 65536 for _, at in addresses):
            raise BadInput("each party needs an address of its own, with a port from 1 to 65535")
        for host, _ in addresses:
            if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9A-Fa-f:.]*:[\w.%-]*", host):
                raise BadInput(f"{host[:80]!r} is no host's name or address")
        if self.security == "active" and (self.format, len(parties), self.colluders) != (
            FORMAT,
            3,
            1,
        ):
            raise BadInput(
                "active security needs three parties of which none collude, and format 2"
            )
        if (self.agreement.scope or self.agreement.caption) and self.format == 1:
            raise BadInput("a scope or a caption needs format 2")
        if not 1 <= self.deadline <= 86_400:
            raise BadInput(f"the deadline is 1 to 86,400 seconds, not {self.deadline}")

    def require_real(self, has_begun: bool = False) -> None:
        """Fit to be played among organisations, today."""
        agreed = self.agreement
        if agreed.policy.seed is not None or agreed.rehearsal or agreed.featuriser is None:
            raise BadInput("a real matter pins a featuriser, and takes no seed and no rehearsal")
        count = len(self.roster.parties)
        if self.colluders not in (None, Parties(count).colluders, count - 1):
            raise BadInput(f"{count} parties cannot be set to tolerate {self.colluders} colluders")
        if not has_begun and (problem := self.out_of_date()):
            raise BadInput(problem)

    def out_of_date(self) -> str | None:
        now = datetime.datetime.now(datetime.UTC)
        clock = f"the clock here says {now:%Y-%m-%d}"
        for member in self.roles:
            certificate = member.parsed
            if now > (end := certificate.not_valid_after_utc):
                return f"the certificate of {member.role} expired on {end:%Y-%m-%d}; {clock}"
            if now < certificate.not_valid_before_utc:
                return f"the certificate of {member.role} is not valid yet; {clock}"
        return None


def extra_bits(format: int) -> int:
    """Of the weights in a proof, in a matter of this format."""
    return EXTRA_BITS if format > 1 else 0


def _without_none(value: object) -> dict[str, object]:
    """TOML has no null."""

    def cleaned(part: object) -> object:
        if isinstance(part, dict):
            return _without_none(part)
        return [cleaned(item) for item in part] if isinstance(part, list | tuple) else part

    assert isinstance(value, dict)
    return {key: cleaned(part) for key, part in value.items() if part is not None}
