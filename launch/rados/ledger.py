"""An owner's account of the privacy that her studies have spent. One folder is for one data set."""

import datetime
import math
from pathlib import Path

import msgspec

from launch.hosts.status import BUDGET, SPENT
from launch.matter.state import State
from launch.rados.study import Study
from protocol.bounds.privacy import noise_multiplier, total_epsilon
from protocol.errors import BadInput

_DELTA = 1e-5
"""The most at which a budget is counted. A study could else shrink its epsilon by a large delta."""


class Spending(msgspec.Struct):
    study: str
    date: str
    mechanism: str
    epsilon: float | None
    delta: float
    rows: int


class Ledger:
    def __init__(self, home: Path) -> None:
        self._state = State(home)

    @property
    def budget(self) -> float | None:
        return float(saved) if (saved := self._state.get(BUDGET)) else None

    def set_budget(self, epsilon: float) -> None:
        if not epsilon > 0:
            raise BadInput(f"the budget is a positive epsilon, not {epsilon}")
        self._state.put(BUDGET, repr(epsilon).encode())

    def entries(self) -> list[Spending]:
        saved = (self._state.get(SPENT + name) or b"" for name in self._state.names(SPENT))
        found = (msgspec.json.decode(one, type=Spending) for one in saved)
        return sorted(found, key=lambda one: one.date)

    def require_room(self, study: Study, rows: int) -> Spending:
        now, design = datetime.datetime.now(datetime.UTC), study.design
        about = design.mechanism, design.epsilon, design.delta, rows
        entry = Spending(study.digest, f"{now:%Y-%m-%d %H:%M}", *about)
        earlier = self.entries()
        if study.digest not in (one.study for one in earlier):
            epsilon, _ = total([*earlier, entry])
            if epsilon > (budget := self.budget or math.inf):
                raise BadInput(
                    f"this study would bring the epsilon spent to {epsilon:.4g}, past the budget "
                    f"of {budget:g}. Nothing was shared"
                )
        return entry

    def charge(self, study: Study, rows: int) -> None:
        """Before any share leaves, and once, however often the study restarts or if it fails."""
        with self._state.transaction():
            entry = self.require_room(study, rows)
            self._state.keep(SPENT + study.digest, msgspec.json.encode(entry))


def total(entries: list[Spending]) -> tuple[float, float]:
    """(ε, δ) of them all, for an example that was in each. Infinite if one had no mechanism."""
    if not entries:
        return 0, 0
    delta = min(_DELTA, *(one.delta for one in entries))
    multipliers = [noise_multiplier(one.epsilon, one.delta) for one in entries if one.epsilon]
    is_private = len(multipliers) == len(entries)
    return total_epsilon(multipliers, delta) if is_private else math.inf, delta
