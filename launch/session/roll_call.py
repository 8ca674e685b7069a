"""What the roles tell one another of their saved states, before anything depends on those.

All that a role has fixed follows from its seed, so any backup that holds the seed can go on. A
role with another seed is kept out, and nothing of it is saved. None of this is proved, so it can
pause a matter, and never blames or stops.
"""

import hmac
import time
from collections.abc import Callable
from typing import Annotated, Literal, Protocol

import msgspec

from launch.net.roster import Identity
from launch.session import state as saved
from launch.session.charter import Charter
from launch.session.status import fingerprint, verdict
from protocol.errors import BadInput
from protocol.messaging.conversation import furthest
from protocol.messaging.memory import SEED, Store, derived_key
from protocol.roles import COURT, REQUESTER, is_client

Phase = Literal["checking", "unfinished", "finished", "ended", "clawed back"]
Trouble = Literal["unfinished", "lost", "ended", "clawed back"]

_SEED_OF = "seed of "
_REPLACEABLE = REQUESTER, COURT, "receiver"
_HURRIED = REQUESTER, "receiver"
_GLANCE_SECONDS, _LATE_SECONDS = 1, 10
_LOOK_SECONDS = 5
"""How long a role that has finished looks for one that has not."""
ASK_THEM = (
    "If the others have finished, and this folder is from a backup, ask them to run their "
    "commands again while this one waits: the parties first. They will bring it up to date."
)
_CLOSED = {"ended": "has run `disclose matter end`", "clawed back": "has applied a clawback"}


class Presence(msgspec.Struct, frozen=True):
    """From one role to one peer."""

    matter: str
    stage: Phase
    seed: Annotated[bytes, msgspec.Meta(max_length=32)] = b""
    """The sender's `fingerprint`."""
    yours: bytes = b""
    """The fingerprint with which the peer began, as the sender remembers."""
    step: int = 0
    """Of the furthest message that has passed from a party to the client of these two."""
    others: dict[str, Trouble] = {}
    """From a party, since clients have no link to one another."""
    lodged: bytes = b""


class Safekeeping(Protocol):
    """Something that outlasts this matter, which a client leaves with the parties."""

    def offer(self, peer: str) -> bytes:
        """What to send to that peer."""

    def hear(self, peer: str, lodged: bytes) -> None:
        """Take what that peer sent, while the roles are still gathering."""

    def begin(self, peer: str, lodged: bytes) -> None:
        """Take it again, now that all have come."""


class Unneeded(Exception):
    """This role has finished, and no other has come for its help."""


def needs_its_state(role: str) -> bool:
    """Whether a lost state matters. The others' seeds open no document, and follow from the key."""
    return role not in _REPLACEABLE


def fix_seed(state: Store, role: str, identity: Identity, matter: str) -> None:
    """Fix the seed before anyone is met, so that every backup from then on holds it."""
    if needs_its_state(role):
        derived_key(state, "fingerprint")
    elif not (state.get(saved.BEGUN) and state.get(SEED)):
        state.put(SEED, key_from(identity, f"seed of {matter}"))


def key_from(identity: Identity, purpose: str) -> bytes:
    """A secret that follows from a role's private key, and so outlasts its state."""
    return hmac.digest(identity.key.private_bytes_raw(), purpose.encode(), "sha256")


def stage_of(state: Store) -> Phase:
    """How far this role has come."""
    if state.get(saved.ENDED):
        return "ended"
    if not verdict(state):
        return "unfinished"
    # Going over the matter again would bring back a document that was clawed back.
    return "clawed back" if state.names(saved.CLAWBACK) else "finished"


def restoring(role: str, agreed: Charter) -> str:
    """What to do about a role whose saved state is lost, in words."""
    return (
        f"{agreed.to_restore.format(role=role)}, from the latest backup; then all goes on. "
        f"If there is none, {agreed.way_out}"
    )


class RollCall:
    """It is a `Doorkeeper`, for one attempt to connect."""

    def __init__(
        self,
        agreed: Charter,
        role: str,
        state: Store,
        paused: Callable[[str], None] = lambda cause: None,
        tell: Callable[[str], None] = lambda text: None,
        stage: Phase | None = None,
        safekeeping: Safekeeping | None = None,
        needed_at: float = 0,
    ) -> None:
        """`paused` is told, once each, why the matter cannot go on.

        A role that has its verdict leaves when nobody has needed it for a while since `needed_at`.
        """
        self.was_needed = self.has_begun = False
        self.heard: dict[str, Presence] = {}
        self._agreed, self._role, self._state = agreed, role, state
        self._paused, self._tell, self._safekeeping = paused, tell, safekeeping
        self._digest, self._parties = agreed.digest, agreed.roster.parties
        self._roles = [member.role for member in agreed.roles]
        self._peers = len(self._parties) if is_client(role) else len(self._roles) - 1
        self._stage, self._seed = stage or stage_of(state), fingerprint(state)
        self._is_done = self._stage != "unfinished" and bool(state.get(saved.FINISHED))
        self._began_with = {peer: state.get(_SEED_OF + peer) or b"" for peer in self._roles}
        self._steps = {
            peer: furthest(state) if is_client(role) else furthest(state, peer)
            for peer in self._roles
        }
        was_cut_off = not (state.get(saved.FINISHED) or state.get(saved.ENDED))
        self._patience = 2 * agreed.deadline if was_cut_off else _LOOK_SECONDS
        self._since, self._needed_at = time.monotonic(), needed_at
        self._told: set[str] = set()

    @property
    def is_waiting(self) -> bool:
        """Whether this role lacks the verdict, or knows of one that it can serve."""
        return self._stage == "unfinished" or bool(self._in_need())

    def says(self, peer: str) -> bytes:
        """This role's `Presence`, for that peer."""
        others = {} if is_client(self._role) else self._first_hand()
        lodged = self._safekeeping.offer(peer) if self._safekeeping else b""
        own = self._seed, self._began_with[peer], self._steps[peer], others, lodged
        return msgspec.msgpack.encode(Presence(self._digest, self._stage, *own))

    def hears(self, peer: str, said: memoryview | None) -> None:
        """Note a peer's `Presence`, or with None that it has left. Garbage counts as no word."""
        if said is None and self._stage == "checking":
            return
        if (last := self.heard.get(peer)) and "lost" in last.others.values() and self.is_waiting:
            # A role that has lost its state soon leaves, and both reports can arrive together.
            self._say_pauses()
        self.heard.pop(peer, None)
        try:
            self.heard[peer] = heard = msgspec.msgpack.decode(said or b"", type=Presence)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return
        if self._safekeeping and heard.matter == self._digest:
            self._safekeeping.hear(peer, heard.lodged)

    def admits(self, peer: str) -> bool:
        """Whether this role may go on with that peer, by what it has heard."""
        if not (heard := self.heard.get(peer)) or heard.stage == "checking":
            return False
        if self._stage in _CLOSED or (self._is_done and not self._in_need()):
            return False
        if heard.matter != self._digest:
            return True  # to be refused, with the setting that differs
        is_held = peer in self._doubters() or peer in self._forgetful()
        return not is_held and self._trouble(peer) in (None, "unfinished")

    def review(self) -> None:
        """Raises `BadInput` if this role cannot go on, and `Unneeded` if it may leave."""
        if self._stage == "checking":
            return
        if not self.is_waiting:
            if time.monotonic() - self._needed_at > self._patience or self._has_no_callers():
                raise Unneeded
            return
        self._needed_at, self.was_needed = time.monotonic(), True
        is_late = time.monotonic() - self._since > min(self._agreed.deadline, _LATE_SECONDS)
        if self._stage != "unfinished":
            self._once(self._tell, self._serving())
        elif is_late and not self.heard:
            self._once(self._tell, ASK_THEM)
        has_begun = any(self._began_with.values())
        if not has_begun and not set(self._doubters()).isdisjoint(self._parties):
            # It stays until all have heard, so that each can say why the matter waits.
            if len(self.heard) == self._peers or is_late:
                raise BadInput(self.pauses()[0])
            return
        if (closed := self._closed()) and is_client(self._role):
            raise BadInput(closed)  # a person is there to read it; a party stays at its post
        self._say_pauses()

    def _say_pauses(self) -> None:
        for cause in self.pauses():
            self._once(self._paused, cause)

    def begin(self) -> None:
        """All have come. From now on, each must return with the same seed."""
        self.has_begun = True
        for peer, heard in self._of_this_matter().items():
            self._state.keep(_SEED_OF + peer, heard.seed)
            if self._safekeeping:
                self._safekeeping.begin(peer, heard.lodged)

    def _doubters(self) -> list[str]:
        """The peers who say that this role began with another seed."""
        if self._stage in _CLOSED or not (self._seed or needs_its_state(self._role)):
            return []
        heard = self._of_this_matter()
        return [peer for peer in heard if heard[peer].yours not in (b"", self._seed)]

    def is_behind(self, peer: str) -> bool:
        """Whether that peer has seen this role get further than its state has."""
        heard = self._of_this_matter().get(peer)
        return bool(heard and heard.step > self._steps[peer])

    def _forgetful(self) -> list[str]:
        """For a client: the parties with early backups, if no honest one is sure to remember.

        Or another client could change an answer, having seen what came of it.
        """
        early = [
            peer
            for peer, heard in self._of_this_matter().items()
            if peer in self._parties
            and not self._is_lost(peer)
            and heard.step < self._steps[peer]
            and heard.stage not in _CLOSED
        ]
        needed = 2 if self._agreed.security == "active" else 1
        return sorted(early) if len(self._parties) - len(early) < needed else []

    def pauses(self) -> list[str]:
        """Why the matter cannot go on. What this role must do comes first."""
        causes = []
        if doubters := self._doubters():
            causes.append(
                f"this folder lacks the state with which {self._role} began (so says "
                f"{' and '.join(sorted(doubters))}). Nobody is at fault, and the others wait. "
                f"{_sentence(restoring(self._role, self._agreed))}"
            )
        if self._stage not in _CLOSED and (closed := self._closed()):
            causes.append(closed)
        causes += [
            f"{role} has come back without the state with which it began{source}. Nobody is at "
            f"fault. {_sentence(restoring(role, self._agreed))}"
            for role, (trouble, source) in self._known().items()
            if trouble == "lost"
        ]
        if early := self._forgetful():
            causes.append(
                f"{' and '.join(early)} have come back with early backups, so too few parties "
                "remember what was fixed. Nobody is at fault. One of them must restore its latest "
                f"state.sqlite; then all goes on. If none can, {self._agreed.way_out}"
            )
        return causes

    def _of_this_matter(self) -> dict[str, Presence]:
        """A role that only checks its machine is not there, except for another that does."""
        return {
            peer: heard
            for peer, heard in self.heard.items()
            if heard.matter == self._digest
            and (heard.stage != "checking" or self._stage == "checking")
        }

    def _is_lost(self, peer: str) -> bool:
        heard = self.heard[peer]
        can_regrow = not (heard.seed or needs_its_state(peer))
        is_other = self._began_with[peer] not in (b"", heard.seed)
        return is_other and not can_regrow and heard.stage not in _CLOSED

    def _trouble(self, peer: str) -> Trouble | None:
        if self._is_lost(peer):
            return "lost"
        stage = self.heard[peer].stage
        return None if stage == "finished" or stage == "checking" else stage

    def _first_hand(self) -> dict[str, Trouble]:
        return {peer: found for peer in self._of_this_matter() if (found := self._trouble(peer))}

    def _known(self) -> dict[str, tuple[Trouble, str]]:
        """By role, with who says so if that is not seen here."""
        heard = self._of_this_matter()
        known = {
            role: (trouble, f" (so says {party})")
            for party in reversed(self._parties)
            if party in heard and is_client(self._role)
            for role, trouble in heard[party].others.items()
            if role in self._roles and role != self._role and role not in heard
        }
        return known | {peer: (trouble, "") for peer, trouble in self._first_hand().items()}

    def _in_need(self) -> list[str]:
        """Those who lack the verdict, if they can be served."""
        if self._stage in _CLOSED or self._closed():
            return []
        return [role for role, (trouble, _) in self._known().items() if trouble == "unfinished"]

    def _has_no_callers(self) -> bool:
        """The requester, whose production waits, stays only if a party answers at once."""
        is_late = time.monotonic() - self._since > _GLANCE_SECONDS
        return self._role in _HURRIED and self._is_done and is_late and not self.heard

    def _serving(self) -> str:
        needy = self._in_need()
        text = (
            f"{_sentence(' and '.join(needy))} must be sent the verdict again, so all go over the "
            "matter once more. Nothing changes, and nobody reviews again."
        )
        if REQUESTER in needy and self._role.startswith("producer"):
            text += " Send the requester any clawback again: an earlier state does not know of it."
        return text

    def _closed(self) -> str | None:
        for role, (trouble, source) in self._known().items():
            if trouble in _CLOSED:
                return (
                    f"{role} {_CLOSED[trouble]}{source}, so the others can no longer serve "
                    f"{self._role}. Restore a backup that holds the verdict, or ask {role} to "
                    f"restore one from before that. Otherwise {self._agreed.way_out}"
                )
        return None

    def _once(self, say: Callable[[str], None], text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            say(text)


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
