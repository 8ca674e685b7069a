"""What a matter file and a study file have in common: the roles, the committee and a digest."""

import datetime
import hashlib
import re
from pathlib import Path
from typing import ClassVar, Literal, Self

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from launch.engine import Parties, Preprocessing
from launch.files import read_file
from launch.net.roster import Member, Roster
from protocol import roles
from protocol.errors import BadInput

_MAX_BYTES = 1 << 20
_YEARS = 10 * 365 * 86_400


class Charter:
    """For a struct that has these fields."""

    __slots__ = ()

    format: int
    deadline: float
    roles: tuple[Member, ...]
    colluders: int | None
    security: Literal["active"] | None

    kind: ClassVar[str]
    newest: ClassVar[int]
    """Format."""

    @classmethod
    def load(cls, path: Path) -> Self:
        data = read_file(path, _MAX_BYTES)
        try:
            text = data.decode("utf-16" if data[:1] in b"\xff\xfe" else "utf-8-sig")
            parsed = msgspec.toml.decode(text)
            if parsed.get("format") in range(1, cls.newest + 1):
                matter = msgspec.convert(parsed, cls)
                matter.require_sound()
                return matter
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{path}: not a sound {cls.kind}: {error}") from None
        raise BadInput(f"{path}: not a {cls.kind} of format 1 to {cls.newest}")

    def to_toml(self) -> bytes:
        import tomli_w

        # A string of several lines would lose a carriage return, and so change the digest.
        multiline = b"\\r" not in msgspec.json.encode(self)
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
        raise NotImplementedError

    def require_real(self, has_begun: bool = False) -> None:
        """Fit to be played among organisations, today."""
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

    def _terms(self) -> dict[str, object]:
        raise NotImplementedError

    def _settings(self) -> dict[str, str]:
        own = {
            name: getattr(self, name) for name in ("format", "deadline", "colluders", "security")
        }
        named = self._terms() | own | {"roles": [one.role for one in self.roles]}
        for member in self.roles:
            named[f"the certificate of {member.role}"] = member.certificate
            named[f"the address of {member.role}"] = member.address
        encoded = {name: msgspec.json.encode(one) for name, one in named.items()}
        return {name: hashlib.sha256(one).hexdigest()[:16] for name, one in encoded.items()}

    def _require_roles(self, clients: list[str]) -> None:
        parties, names = Roster(self.roles).parties, [member.role for member in self.roles]
        expected = [roles.TRUSTED] if parties == [roles.TRUSTED] else roles.committee(len(parties))
        if parties != list(expected) or sorted(names) != sorted([*clients, *parties]):
            raise BadInput(f"it must name {', '.join(clients)} and the parties in order")
        if len({self.public_key(name).public_bytes_raw() for name in names}) < len(names):
            raise BadInput("two roles have the same key; each needs its own")
        addresses = [member.address for member in self.roles if member.address]
        if len(set(addresses)) < len(addresses) or not all(0 < at < 65536 for _, at in addresses):
            raise BadInput("each party needs an address of its own, with a port from 1 to 65535")
        for host, _ in addresses:
            if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9A-Fa-f:.]*:[\w.%-]*", host):
                raise BadInput(f"{host[:80]!r} is no host's name or address")
        if self.security == "active" and (len(parties), self.colluders) != (3, 1):
            raise BadInput("active security needs three parties of which none collude")
        if not 1 <= self.deadline <= 86_400:
            raise BadInput(f"the deadline is 1 to 86,400 seconds, not {self.deadline}")


def _without_none(value: object) -> dict[str, object]:
    """TOML has no null."""

    def cleaned(part: object) -> object:
        if isinstance(part, dict):
            return _without_none(part)
        return [cleaned(item) for item in part] if isinstance(part, list | tuple) else part

    assert isinstance(value, dict)
    return {key: cleaned(part) for key, part in value.items() if part is not None}
