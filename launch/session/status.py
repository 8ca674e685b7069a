"""Where a matter or a study stands, as one role's folder has it."""

import datetime
import json
from pathlib import Path
from typing import Any, Literal

import msgspec

from launch.files import read_file, replace_file
from launch.session import state as saved
from launch.session.charter import Charter
from launch.session.state import State
from protocol.errors import BadInput
from protocol.messaging.conversation import furthest
from protocol.messaging.memory import SEED, Store, decode, derived_key
from protocol.messaging.record import SignedMove


def verdict(state: Store) -> str | None:
    """The outcome, once a client has saved it or a party has signed it."""
    if outcome := state.get(saved.VERDICT):
        return outcome.decode()
    steps = signed_steps(state)
    return str(steps[-1]["facts"]["outcome"]) if steps and steps[-1]["kind"] == "verdict" else None


def note_interruption(state: State, cause: str) -> bool:
    """Log a cause, and return whether it is new. A party adds whether the sample was drawn."""
    entry = _timed(state, cause)
    if any(last.endswith(f"UTC, {entry}") for last in _interruptions(state)[-1:]):
        return False
    now = datetime.datetime.now(datetime.UTC)
    line = f"{now:%Y-%m-%d %H:%M:%S} UTC, {entry}"
    state.put(saved.INTERRUPTION + now.isoformat(), line.encode())
    return True


def note_stop(state: State, cause: str) -> None:
    """Save that a failed check has stopped the matter for good."""
    state.keep(saved.STOPPED, _timed(state, cause).encode())


def has_drawn(state: Store) -> bool:
    """Whether a role may have let a sample's coin be seen. Record format 2 has no step for it."""
    moves = (decode(move, SignedMove) for move in saved.under(state, saved.SIGNED_MOVE).values())
    if any(json.loads(move.text)["move"]["type"] == "Toss" for move in moves):
        return True
    tossed = state.names("a neighbour's part of the coin for the sample")
    return bool(tossed) or any(step["kind"] in ("coin", "sample") for step in signed_steps(state))


def _timed(state: State, cause: str) -> str:
    return f"after the sample was drawn, {cause}" if has_drawn(state) else cause


def news(state: State) -> dict[str, object]:
    """What the review page shows of the matter: whose move it is, or how it ended."""
    text = {name: state.text(name) for name in (saved.MOVE, saved.STANDING, saved.MISSING)}
    summary, stopped = state.text(saved.SUMMARY), state.text(saved.STOPPED)
    ending = {"ending": summary or stopped, "failed": bool(stopped and not summary)}
    return json.loads(state.get(saved.HEADING) or "{}") | text | ending


def describe(state: State) -> dict[str, Any]:
    """What `disclose matter status` reports."""

    def text(name: str) -> str | None:
        return state.text(name) or None

    with state.occupied() as idle:
        running = not idle
    outcome, stopped = verdict(state), text(saved.STOPPED)
    move = text(saved.MOVE)
    if not running and not (move and state.get(saved.EXCHANGE)):  # a direct matter needs nobody up
        move = f"{text(saved.ROLE)}, to run its command again"
    return {
        "format": 1,
        "role": text(saved.ROLE),
        "matter": text(saved.MATTER),
        "running": running,
        "outcome": outcome,
        "stopped": stopped,
        "move": None if outcome or stopped else move,
        "standing": None if outcome or stopped else text(saved.STANDING),
        "missing": text(saved.MISSING) if running and not (outcome or stopped) else None,
        "ended": text(saved.ENDED),
        "steps": [step["kind"] for step in signed_steps(state)],
        "interruptions": _interruptions(state),
    }


def signed_steps(state: Store) -> list[dict]:
    """The steps of the record that this party has signed so far."""
    return [json.loads(value)[0] for value in saved.under(state, saved.STEP).values()]


def _interruptions(state: State) -> list[str]:
    return [value.decode() for value in saved.under(state, saved.INTERRUPTION).values()]


def fingerprint(state: Store) -> bytes:
    """It tells seeds apart, and shows nothing of them. Empty if the role has no seed."""
    return derived_key(state, "fingerprint") if state.get(SEED) else b""


class Mark(msgspec.Struct, frozen=True):
    """A file beside a role's state, by which the folder shows that the state is missing or older.

    It holds no secret.
    """

    format: Literal[1]
    seed: bytes
    """Its fingerprint."""
    messages: int
    """How many have passed from the parties to the clients, as far as this role knows."""

    @classmethod
    def of(cls, state: Store, agreed: Charter) -> "Mark":
        """The mark that this state would leave."""
        sent = sum(furthest(state, member.role) for member in agreed.roles)
        return cls(1, fingerprint(state), sent + furthest(state))

    @classmethod
    def read(cls, folder: Path, agreed: Charter) -> "Mark | None":
        """The folder's mark. A damaged one counts as none: the peers notice a lost state too."""
        try:
            return msgspec.json.decode(read_file(_mark_path(folder, agreed), 1024), type=cls)
        except (BadInput, msgspec.DecodeError):
            return None


def advance_mark(state: State, agreed: Charter) -> None:
    """Write the state's mark, unless the folder has been further already."""
    folder = state.folder
    now, last = Mark.of(state, agreed), Mark.read(folder, agreed)
    if not state.get(saved.ENDED) and not (last and last.messages >= now.messages):
        replace_file(_mark_path(folder, agreed), msgspec.json.encode(now))


def _mark_path(folder: Path, agreed: Charter) -> Path:
    return folder / f"begun-{agreed.digest[:16]}.json"
