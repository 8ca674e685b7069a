"""Why a matter ends: telling the other roles, and weighing what they tell us.

The aim is that all roles name the same cause, and that no role can frame another. A report that
cannot be verified is *hearsay*, and the error says whose word it is.
"""

import time
from collections.abc import Mapping
from typing import Literal

import msgspec

from launch.net.roster import Roster
from mpc.peers import Contradiction
from protocol.errors import DisclosureError, LinkLost, PeerFault, Refused, Undecided
from protocol.roles import COURT, REQUESTER

OWN_TROUBLE = "stopped before the matter ended"
"""All that the others are told of an error of a role's own."""

_QUOTED_BY = ", as quoted by "
_MAX_REASON = 500
_HEARSAY_SECONDS = 3
"""How long a role waits for a first-hand or a second report, before it acts on hearsay."""
_KINDS = {"fault": PeerFault, "lost": LinkLost, "refused": Refused}


class _Abort(msgspec.Struct):
    culprit: str | None
    reason: str
    witness: str
    kind: Literal["fault", "lost", "refused"] = "fault"


class Blame:
    """Settles on the one failure that ends the matter for a role."""

    def __init__(self, roster: Roster) -> None:
        self.failure: DisclosureError | None = None
        self.hearsay: dict[str, tuple[float, DisclosureError]] = {}
        """By peer, earliest first: when it stopped, and its reason, which is not yet believed."""
        self._roster, self._parties = roster, roster.parties
        self._accusations: dict[str, DisclosureError] = {}
        self._backlog_at = 0.0

    def check(self) -> None:
        """Raise the failure, if there is one."""
        if self.failure:
            raise self.failure

    def note(self, failure: DisclosureError) -> None:
        """Settle on this failure, unless there was an earlier one."""
        self.failure = self.failure or failure

    def hear_abort(self, peer: str, notice: memoryview) -> None:
        """Act on a peer's `abort_notice` now, or keep it as hearsay."""
        roles = [member.role for member in self._roster.members]
        failure = read_abort(notice, peer, roles, self._parties)
        may_lie = self._roster.security == "active" and peer in self._parties
        if may_lie and isinstance(failure, LinkLost):
            self.note(_as_hearsay(failure, peer))
        elif may_lie:
            self._accusations.setdefault(peer, failure)
            self.failure = self.failure or _corroborated(self._accusations, self._parties)
            self.hearsay.setdefault(peer, (time.monotonic(), _as_hearsay(failure, peer)))
        elif _is_hearsay(notice, peer, self._parties) and peer not in self.hearsay:
            # It can overtake the first-hand word, and would then be blamed on the messenger.
            self.hearsay[peer] = time.monotonic(), failure
        else:
            self.note(failure)

    def weigh_hearsay(self, now: float, has_backlog: bool) -> None:
        """Settle on the earliest hearsay, once no party's word can still be on its way.

        `has_backlog` says that a party has sent frames that this role has not read yet.
        """
        if has_backlog:
            self._backlog_at = now
        heard_at, failure = next(iter(self.hearsay.values()))
        quiet = now - max(heard_at, self._backlog_at)
        if quiet > _HEARSAY_SECONDS or now - heard_at > self._roster.deadline:
            self.note(failure)


def suspects_of(found: Contradiction, parties: list[str]) -> PeerFault:
    """The fault that names the one or two parties behind a contradiction that the engine found."""
    suspects = " or ".join(parties[rank] for rank in found.ranks)
    if len(found.ranks) == 1:
        return PeerFault(suspects, f"it deviated, and gave a false account of {found.about}")
    return PeerFault(
        suspects,
        f"they contradict each other about {found.about}, so one has deviated, and the record "
        "cannot tell which",
    )


def abort_notice(error: BaseException, role: str) -> bytes:
    """What `role` tells the others when this error stops it. It quotes no error of our own."""
    if isinstance(error, PeerFault):
        source, _, quoter = (error.witness or role).partition(_QUOTED_BY)
        witness = quoter if source == role and quoter else source  # we never said it
        notice = _Abort(error.role, error.reason[:_MAX_REASON], witness)
        if isinstance(error, LinkLost | Refused):
            notice.kind = "lost" if isinstance(error, LinkLost) else "refused"
    elif isinstance(error, Undecided):
        notice = _Abort(None, str(error)[:_MAX_REASON], role)
    else:  # the text of our own error could quote a secret
        notice = _Abort(role, OWN_TROUBLE, role, "lost")
    return msgspec.msgpack.encode(notice)


def read_abort(
    data: memoryview, sender: str, roles: list[str], parties: list[str]
) -> DisclosureError:
    """The error that a peer's notice stands for, whatever bytes it holds.

    A party is believed here, and `Blame` decides how far. A client's word is marked as its own.
    """
    if not (notice := _decode(data)):
        return PeerFault(sender, "stopped, and its reason cannot be read")
    reason = "".join(c if c.isprintable() else "?" for c in notice.reason[:_MAX_REASON])
    if notice.culprit is None and sender in parties:
        return Undecided(reason)
    # Of the clients, only a reader of documents can know anything against another client.
    known = roles if sender in (*parties, REQUESTER, COURT) else [*parties, sender]
    if not notice.culprit or not set(notice.culprit.split(" or ")) <= set(known):
        return (PeerFault if notice.kind == "fault" else LinkLost)(sender, f"stopped: {reason}")
    witness = notice.witness if sender in parties and notice.witness in roles else sender
    # Only a party's refusal may send another role home.
    kind = LinkLost if notice.kind == "refused" and sender not in parties else _KINDS[notice.kind]
    return kind(notice.culprit, reason, witness)


def _corroborated(
    said: Mapping[str, DisclosureError], parties: list[str]
) -> DisclosureError | None:
    """Where a party may deviate: the failure to act on now, given what each party has said.

    It takes two to accuse a client, and they must both have seen it or both quote the same role.
    An accusation among parties can never be corroborated, so it is taken at once as hearsay.
    """
    claims = {sender: _claim(failure, sender) for sender, failure in said.items()}
    for sender, (kind, culprits, _, quoted) in claims.items():
        if kind is PeerFault and not quoted and set(culprits.split(" or ")) <= set(parties):
            return _as_hearsay(said[sender], sender)
    for sender, claim in claims.items():
        if [*claims.values()].count(claim) > 1:
            return _as_hearsay(said[sender], claim[3]) if claim[3] else said[sender]
    return None


def _as_hearsay(failure: DisclosureError, sender: str) -> DisclosureError:
    """On one role's word. That cannot send another role home, so a refusal becomes a pause."""
    if not isinstance(failure, PeerFault):
        return Undecided(f"{failure} (so says {sender}; this is not verified)")
    quoted = _claim(failure, sender)[3]
    witness = f"{quoted}{_QUOTED_BY}{sender}" if quoted else sender
    kind = LinkLost if isinstance(failure, LinkLost | Refused) else PeerFault
    return kind(failure.role, failure.reason, witness, hearsay=True)


def _claim(failure: DisclosureError, sender: str) -> tuple[type, str, str, str | None]:
    """Its kind, who is accused, of what, and by whom if the sender only quotes that."""
    if not isinstance(failure, PeerFault):
        return type(failure), "", str(failure), None
    quoted = None if failure.witness == sender else failure.witness
    return type(failure), failure.role, failure.reason, quoted


def _is_hearsay(data: memoryview, sender: str, parties: list[str]) -> bool:
    """Whether a client only repeats what it was told. Its source has told the parties too."""
    if sender in parties or not (notice := _decode(data)):
        return False
    return notice.witness != sender or notice.culprit is None


def _decode(data: memoryview) -> _Abort | None:
    try:
        return msgspec.msgpack.decode(data, type=_Abort)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
