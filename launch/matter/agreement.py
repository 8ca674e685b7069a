"""The matter file: all that the organisations agree on before anything is shared."""

import secrets
from typing import Annotated, ClassVar, Literal, Self

import msgspec
from msgspec.structs import asdict

from launch.matter.charter import Charter
from launch.net.roster import Member, Roster
from protocol import roles
from protocol.documents.scope import Scope
from protocol.errors import BadInput
from protocol.features.featuriser import digest
from protocol.features.text import Words
from protocol.policies import Terms

FORMAT = 3
"""Only a matter of this format is played. An unfinished one of an earlier format is renewed."""
MAX_BATES = 9_999_999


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
    renews: tuple[str, ...] = ()
    """The digests of the matter files that this one carries on, the first one first."""
    first_format: int = 3
    """That of the first of those. Below 3, a text's `featuriser` has axes that are not shared."""

    @property
    def featurisers(self) -> set[str] | None:
        """The digests of those that the producer may offer, unless she may offer any."""
        if self.featuriser is None:
            return None
        stand_ins = [digest(Words(self.policy.dimensions))] if self.first_format < 3 else []
        return {self.featuriser, *stand_ins}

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


class Matter(msgspec.Struct, Charter, frozen=True, forbid_unknown_fields=True):
    format: int
    deadline: float
    """Seconds of silence after which a connection counts as lost."""
    agreement: Agreement
    roles: tuple[Member, ...]
    colluders: int | None = None
    """How many parties may pool what they see and still learn nothing."""
    security: Literal["active"] | None = None
    """Without it, as in every file of format 1, the matter is passive."""

    kind: ClassVar[str] = "matter file"
    newest: ClassVar[int] = FORMAT

    @classmethod
    def of(cls, agreement: Agreement, roster: Roster) -> Self:
        security: Literal["active"] | None = "active" if roster.security == "active" else None
        return cls(
            FORMAT, float(roster.deadline), agreement, roster.members, roster.colluders, security
        )

    def _terms(self) -> dict[str, object]:
        policy = self.agreement.policy
        named = asdict(self.agreement) | {"policy": policy.__struct_config__.tag}
        return named | {f"policy.{name}": one for name, one in asdict(policy).items()}

    def require_sound(self) -> None:
        self._require_roles([*self.agreement.producers, roles.REQUESTER, roles.COURT])
        if self.security == "active" and self.format == 1:
            raise BadInput("active security needs format 2")
        if self.agreement.renews and self.format < 3:
            raise BadInput("a renewal needs format 3")
        if (self.agreement.scope or self.agreement.caption) and self.format == 1:
            raise BadInput("a scope or a caption needs format 2")

    def require_real(self, has_begun: bool = False) -> None:
        """Fit to be played among organisations, today."""
        agreed = self.agreement
        if self.format < FORMAT:
            raise BadInput(
                "an earlier release wrote this matter file, and its rules gave too much away. One "
                "side runs `disclose matter renew matter.toml --out renewed.toml`, and every role "
                "then runs its usual command with the new file. All that was reviewed comes along"
            )
        if agreed.policy.seed is not None or agreed.rehearsal or agreed.featuriser is None:
            raise BadInput("a real matter pins a featuriser, and takes no seed and no rehearsal")
        super().require_real(has_begun or bool(agreed.renews))
