"""A result in plain words: what happened, what is proved, what that rests on, and the cost."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from launch.result import Cost, DiscoveryResult, Result
from mpc.peers import Tally
from protocol.policies.policy import count_of_documents

FORMAT_1_RULES = (
    "The matter file is of format 1, so the matter keeps the rules of that format: the list of "
    "documents with no usable text is the producer's word, those documents can be ranked, and "
    "where only the requester says yes, that steers the ranking with no ruling. A privileged "
    "document's features, which can give away its words, are opened to the servers. A new matter "
    "file has none of these gaps."
)


def title(result: Result) -> str:
    return result.policy.title(result.outcome, result.textless_withheld)


def verdict(result: Result, for_a_judge: bool = False) -> dict[str, str]:
    """Short paragraphs by heading. The first is the headline."""
    account, found = replace(result.account, for_a_judge=for_a_judge), result.headline
    lines = result.policy.paragraphs(account)
    more = f" Another {account.unreviewed:,} came with no decision." * bool(account.unreviewed)
    lines["Outcome"] = (
        f"Found responsive: {found.found:,}, of which {found.delivered:,} delivered and "
        f"{found.withheld_as_privileged:,} withheld as privileged.{more} {lines['Outcome']}"
    )
    if result.left_out and result.left_out.earlier:
        lines["Earlier"] = (
            f"The producer says that she left out {result.left_out.earlier:,} that an earlier "
            "matter has dealt with. This report is about the others alone."
        )
    if result.left_out and result.scope:
        lines["Scope"] = (
            f"Agreed: {result.scope}. The producer says that this left out {result.left_out}. "
            "Those documents were never deposited, and no guarantee covers them."
        )
    if result.partly_read:
        covered = "Only the random sample covers" if result.audit else "No proof covers"
        lines["Partly read"] = (
            f"The producer says that {result.partly_read:,} documents have a part, such as a "
            f"scan, that gave no text. {covered} those parts: a person must read them."
        )
    if result.textless and not result.policy.samples_textless:
        lines["No text"] = (
            f"The producer lists {count_of_documents(result.textless)} as having no usable text, "
            f"and {result.textless_withheld:,} of those are withheld unseen. No proof covers them: "
            "a person must read them. That a withheld one has no text is her word."
        )
    if upheld := [line for line in result.privilege_log if line.upheld]:
        lines["Privileged"] = (
            f"Of the claims of privilege the court upheld {len(upheld):,}, and found "
            f"{result.headline.withheld_as_privileged:,} of those documents responsive. They are "
            "withheld and logged."
        )
    if redacted := sum(line.substitute is not None for line in upheld):
        lines["Privileged"] += (
            f" Of those claims {redacted:,} cover only a part. The rest of each such document was "
            "delivered, but it still counts as withheld."
        )
    if clawed := sum(line.clawed_back is not None for line in upheld):
        lines["Privileged"] += f" The requester had seen {clawed:,}, which were then clawed back."
    if upheld and "Verified" in lines and getattr(result, "classifier", []) is None:
        lines["Privileged"] += (
            " One is in the sample, so the court trained the classifier. It was checked against "
            "the settled labels; that it has the widest margin is the court's word."
        )
    if result.policy.seed is not None:
        lines["Seeded"] = "A seed chose the sample, so the bound holds only in an experiment."
    if result.cost.security:
        lines["Security"] = security_line(
            result.cost.security, "server" if for_a_judge else "party"
        )
    if account.format_1:
        lines["Format 1"] = FORMAT_1_RULES
    return lines


def assumptions(result: Result) -> list[str]:
    honest = "At least two of the servers" if result.cost.security == "active" else "The servers"
    common = [
        "The producer put in every document, unaltered, and nothing else.",
        "The requester recognised the responsive documents that he was shown, and the court "
        "ruled correctly.",
        f"{honest} ran the software unmodified. It has had no independent security audit.",
    ]
    if not result.matter or result.matter.agreement.rehearsal:
        common.append("This was a rehearsal: labels in a file answered for requester and court.")
    return result.policy.assumptions(common)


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
    if cost.security == "passive" and cost.preprocessing and cost.preprocessing.bytes:
        line += f", of which preprocessing took {_spent(cost.preprocessing)}"
    return line


def committee_line(cost: Cost) -> str:
    if cost.parties == 1:
        return "none: one party saw everything"
    who = "any one learns" if cost.colluders == 1 else f"any {cost.colluders} together learn"
    return f"{cost.parties} parties, of which {who} nothing more than is opened"


def security_line(security: str | None, party: str = "party") -> str:
    if security == "active":
        return f"Active security: a {party} that deviates is caught, except with probability 2^-40."
    return f"Passive security: against curiosity only. Each {party} must run the code unmodified."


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
