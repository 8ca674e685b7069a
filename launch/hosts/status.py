"""Where a matter stands, as one role's state file has it."""

import datetime
import json
from typing import Any

from launch.matter.state import State
from protocol.messaging.memory import Store

ROLE, MATTER, BEGUN, MOVE = "role", "matter", "begun", "move"
STANDING, MISSING, SUMMARY, HEADING = "standing", "missing", "summary", "heading"
VERDICT, FINISHED, STOPPED = "verdict", "finished", "stopped"
ENDED, CLAWBACK = "ended", "clawback "
JOINED, SPENT, BUDGET = "joined ", "spent 1 ", "budget"
"""What a role remembers of its studies, outside their own folders."""

_INTERRUPTED = "interruption "


def verdict(state: Store) -> str | None:
    """The outcome, once a client has saved it or a party has signed it."""
    if saved := state.get(VERDICT):
        return saved.decode()
    steps = signed_steps(state)
    return str(steps[-1]["facts"]["outcome"]) if steps and steps[-1]["kind"] == "verdict" else None


def note_interruption(state: State, cause: str) -> bool:
    """Whether it is news. A party's note says whether the sample had been drawn."""
    entry = _timed(state, cause)
    if any(last.decode().endswith(f"UTC, {entry}") for last in _values(state, _INTERRUPTED)[-1:]):
        return False
    now = datetime.datetime.now(datetime.UTC)
    state.put(f"{_INTERRUPTED}{now.isoformat()}", f"{now:%Y-%m-%d %H:%M:%S} UTC, {entry}".encode())
    return True


def note_stop(state: State, cause: str) -> None:
    state.keep(STOPPED, _timed(state, cause).encode())


def has_drawn(state: Store) -> bool:
    """Whether a party may have let a sample's coin be seen. Record format 2 has no step for it."""
    tossed = state.names("a neighbour's part of the coin for the sample")
    return bool(tossed) or any(step["kind"] in ("coin", "sample") for step in signed_steps(state))


def _timed(state: State, cause: str) -> str:
    return f"after the sample was drawn, {cause}" if has_drawn(state) else cause


def news(state: State) -> dict[str, object]:
    """For the review page."""
    text = {name: (state.get(name) or b"").decode() for name in (MOVE, STANDING, MISSING)}
    summary, stopped = state.get(SUMMARY), state.get(STOPPED)
    ending = {
        "ending": (summary or stopped or b"").decode(),
        "failed": bool(stopped and not summary),
    }
    return json.loads(state.get(HEADING) or "{}") | text | ending


def describe(state: State) -> dict[str, Any]:
    def text(name: str) -> str | None:
        return (state.get(name) or b"").decode() or None

    with state.occupied() as idle:
        running = not idle
    outcome, stopped = verdict(state), text(STOPPED)
    move = text(MOVE) if running else f"{text(ROLE)}, to run its command again"
    return {
        "format": 1,
        "role": text(ROLE),
        "matter": text(MATTER),
        "running": running,
        "outcome": outcome,
        "stopped": stopped,
        "move": None if outcome or stopped else move,
        "standing": None if outcome or stopped else text(STANDING),
        "missing": text(MISSING) if running and not (outcome or stopped) else None,
        "ended": text(ENDED),
        "steps": [step["kind"] for step in signed_steps(state)],
        "interruptions": [value.decode() for value in _values(state, _INTERRUPTED)],
    }


def signed_steps(state: Store) -> list[dict]:
    return [json.loads(value)[0] for value in _values(state, "step ")]


def _values(state: Store, prefix: str) -> list[bytes]:
    return [state.get(prefix + name) or b"" for name in state.names(prefix)]
