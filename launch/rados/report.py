"""What the commands say of rados and models, in words and as JSON."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from launch.rados.stored import Model, RadoSet
from launch.reporting.summary import committee_line, cost_line
from launch.reporting.words import aligned
from protocol.rados.terms import BY_MOMENTS


@dataclass(frozen=True)
class RadoReport:
    """One result twice: `facts` for `--json`, and `lines`, by their headings, for a reader."""

    facts: dict[str, Any]
    lines: dict[str, str]

    def __str__(self) -> str:
        return aligned(self.lines)


def of_saved(made: RadoSet | Model, path: Path) -> RadoReport:
    """The size, privacy and cost of what was just saved at `path`."""
    size = {"rounds": made.rounds} if isinstance(made, Model) else {"rados": len(made.rados)}
    counts, cost = (
        {"examples": made.examples, "features": len(made.scaling.columns), **size},
        made.cost,
    )
    facts = {
        **counts,
        "privacy": made.privacy,
        "security": cost and cost.security,
        "cost": cost and cost.as_json(),
    }
    lines = {
        "Saved": f"{path}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}",
        "Privacy": str(made.privacy),
    }
    if made.privacy.epsilon is None and not made.scaling.unit:
        lines["Scaling"] = "The centre and scale of each feature are in the file, unprotected."
    if cost:
        lines["Committee"], lines["Cost"] = committee_line(cost), cost_line(cost)
        boosts = isinstance(made, Model) and made.privacy.mechanism not in BY_MOMENTS
        # A round of boosting on shares takes over 50 rounds of messages.
        if boosts and (rounds := size["rounds"]) < cost.rounds / 50:
            each = f"{cost.rounds / rounds:,.0f} rounds and {cost.bytes / rounds / 1e6:,.2f} MB"
            lines["Cost"] += f"; {each} for each round of boosting, set-up included"
    return RadoReport(msgspec.to_builtins(facts), lines)
