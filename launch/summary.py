"""A result in a few plain lines."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from launch.cost import Cost
from launch.result import DiscoveryResult, Result
from launch.verdict import title, verdict
from mpc.metering import Tally


def summary(result: Result, more: dict[str, str] | None = None) -> str:
    lines = verdict(result)
    lines["Outcome"] = f"{title(result)}. {lines['Outcome']}"
    return aligned({**lines, **(more or {}), **counts(result)})


def discovery_summary(result: DiscoveryResult, responsive: set[str]) -> str:
    """`responsive` is the truth, which only a simulation knows."""
    found = len(responsive.intersection(result.produced))
    produced = (
        f"{len(result.produced):,} as responsive. By the file's own labels, they hold {found:,} "
        f"of the {len(responsive):,} responsive documents."
    )
    return summary(result, {"Sample": f"{len(result.sample):,}", "Produced": produced})


def tally(result: Result) -> dict[str, int]:
    """The disclosed documents by their settled labels, leaving out empty kinds."""
    settled = Counter(one.decision and one.decision.settled for one in result.deliveries)
    kinds = {"responsive": True, "not responsive": False, "not reviewed": None}
    return {kind: settled[label] for kind, label in kinds.items() if settled[label]}


def counts(result: Result) -> dict[str, str]:
    breakdown = ", ".join(f"{count:,} {kind}" for kind, count in tally(result).items()) or "none"
    lines = {
        "Disclosed": f"{len(result.disclosed):,} of {result.documents:,}: {breakdown}",
        "Withheld": f"{result.documents - len(result.disclosed):,}",
    }
    if result.disputed:
        lines["Disputed"] = f"{len(result.disputed):,}; {len(result.overturned):,} overturned"
    if result.uncertified:
        lines["Uncertified"] = f"{result.uncertified:,} disclosed for want of a proof that fits"
    if result.unneeded:
        lines["Unneeded"] = f"{result.unneeded:,} that the protocol did not call for"
    if rounded := result.rounded_columns:
        steps = [f"{name} to steps of {step:.1g}" for name, step in rounded.items()]
        lines["Rounded"] = f"{some(steps)}; the proof is about the rounded values"
    lines["Committee"] = committee_line(result.cost)
    lines["Cost"] = cost_line(result.cost)
    return lines


def cost_line(cost: Cost) -> str:
    if cost.requesters_own:
        return f"{_spent(cost)} sent by the requester, since he last connected"
    line = f"{_spent(cost)} on the wire"
    if cost.preprocessing and cost.preprocessing.bytes:
        line += f", of which preprocessing took {_spent(cost.preprocessing)}"
    return line


def committee_line(cost: Cost) -> str:
    if cost.parties == 1:
        return "none: one party saw everything"
    who = "any one learns" if cost.colluders == 1 else f"any {cost.colluders} together learn"
    return f"{cost.parties} parties, of which {who} nothing more than is opened"


def _spent(cost: Cost | Tally) -> str:
    return f"{cost.seconds:.1f} s, {cost.rounds:,} rounds, {cost.bytes / 1e6:,.2f} MB"


def aligned(lines: dict[str, str]) -> str:
    width = max(map(len, lines)) + 2
    return "\n".join(
        textwrap.fill(text, 88, initial_indent=name.ljust(width), subsequent_indent=" " * width)
        for name, text in lines.items()
    )


def some(names: Sequence[str], shown: int = 2) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
