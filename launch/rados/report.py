"""What the commands say of rados and models that they have saved."""

from pathlib import Path
from typing import Any

import msgspec

from launch.rados.stored import Model, RadoSet
from launch.reporting.summary import committee_line, cost_line
from protocol.rados.terms import BY_MOMENTS


def facts(made: RadoSet | Model) -> dict[str, Any]:
    """The size, privacy and cost, for `--json`."""
    return {
        **_counts(made),
        "privacy": msgspec.to_builtins(made.privacy),
        "security": made.cost and made.cost.security,
        "cost": made.cost and made.cost.as_json(),
    }


def lines(made: RadoSet | Model, path: Path) -> dict[str, str]:
    """The same in words, by their headings."""
    size = ", ".join(f"{count:,} {what}" for what, count in _counts(made).items())
    said = {"Saved": f"{path}: {size}", "Privacy": str(made.privacy)}
    if made.privacy.epsilon is None and not made.scaling.unit:
        said["Scaling"] = "The centre and scale of each feature are in the file, unprotected."
    if cost := made.cost:
        said["Committee"], said["Cost"] = committee_line(cost), cost_line(cost)
        rounds = _counts(made).get("rounds")
        # A round of boosting on shares takes over 50 rounds of messages.
        if rounds and made.privacy.mechanism not in BY_MOMENTS and rounds < cost.rounds / 50:
            each = f"{cost.rounds / rounds:,.0f} rounds and {cost.bytes / rounds / 1e6:,.2f} MB"
            said["Cost"] += f"; {each} for each round of boosting, set-up included"
    return said


def _counts(made: RadoSet | Model) -> dict[str, int]:
    size = {"rounds": made.rounds} if isinstance(made, Model) else {"rados": len(made.rados)}
    return {"examples": made.examples, "features": len(made.scaling.columns), **size}
