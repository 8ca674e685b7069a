"""What the runner gives to a role, wherever that role runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from launch.net.network import Network
from protocol.messaging.memory import Memory, Store, Transient
from protocol.messaging.messages import Turn
from protocol.progress import Progress, silent


def _nobody_to_ask(question: object, answer_type: Any) -> Any:
    raise RuntimeError("only a role in a rehearsal has a launcher to ask")


@dataclass(frozen=True)
class Seat:
    """A role's connected links, and the places where it reports and remembers."""

    network: Network
    progress: Progress = silent
    memory: Memory = field(default_factory=Transient)
    """What must come out the same after a restart. In a rehearsal it ends with the process."""
    store: Store | None = None
    """On a host: where the role saves its work, to go on from there. All have one, or none."""
    on_turn: Callable[[Turn], None] = lambda turn: None
    """Told whose move it is."""
    ask_launcher: Callable[[object, Any], Any] = _nobody_to_ask
    """In a rehearsal: from a question and the type of its answer, to the launcher's answer."""


RolePart = Callable[[Seat], object]
"""All that one role does. In a rehearsal, the launcher can read what it returns."""
