"""A result in plain words: what happened, what is proved, what that rests on, and the cost."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from launch.matter.agreement import Matter
from launch.result import Cost, DiscoveryResult, Result
from mpc.peers import Tally
from protocol.policies.assurance import Assurance
from protocol.policies.examination import percent
from protocol.policies.policy import count_of_documents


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
    if result.unopened:
        lines["Outcome"] += (
            f" NOT COVERED: {result.unopened:,} of the files, with {_size(result.unopened_bytes)} "
            "in all, are or hold archives or mail stores that could not be opened. Each may hide "
            "any number of responsive documents."
        )
    if result.oversized:
        lines["Oversized"] = (
            f"Too large to deposit: {count_of_documents(result.oversized)}. None was delivered, "
            "whatever its label, and each counts as possibly missed."
        )
    if renewal := result.renewal:
        lines["Renewal"] = f"This matter carries on matter {renewal['matters'][-1]}."
        if lost := renewal.get("lost"):
            lines["Renewal"] += (
                f" NOT CARRIED OVER: {count_of_documents(lost)} that the requester had been shown. "
                "Each is now withheld as privileged, or is not in the new deposit."
            )
        if result.audit and result.audit.earlier_samples:
            lines["Error budget"] = _error_budget(result.audit, result.matter)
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
    if result.matter and result.matter.format == 1:
        lines["Format 1"] = (
            "The matter was played under the first release's rules, in which nothing checked the "
            "list of documents with no usable text."
        )
    return lines


def _error_budget(audit: Assurance, matter: Matter | None) -> str:
    said = f"Of the matters that this renews, {audit.earlier_samples:,} may have drawn a sample."
    if matter and matter.agreement.first_format < 3:  # it kept no tenth back
        joint = percent(1 - 1.1 * (1 - audit.confidence))
        return (
            f"{said} The first was of an earlier release, so together they have {joint} confidence."
        )
    return f"{said} The stated confidence holds for them and this one together."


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


def accounts(result: Result) -> list[tuple[str, int, str]]:
    """A name, a count and a reason for each fate of a document. They add up to the deposit."""
    counts = result.counts
    cut_short = result.outcome == "capped" or (result.audit and result.audit.capped)
    why_not = "The agreed rule did not call for them to be shown to the requester."
    if cut_short or result.outcome == "stopped":
        stop = "The cap" if cut_short else "A conflict among the labels"
        why_not = f"{stop} stopped the matter. The agreed rule could have called for any of them."
    lines = [
        ("Produced, responsive", counts.responsive, "Both sides or the court found them so."),
        ("Produced, with no decision", counts.undecided, "The agreed rule called for them."),
        ("Produced, not responsive", counts.not_responsive, "The proof rests on these rows."),
        ("Produced in part", counts.redacted, "The court upheld privilege over the rest."),
        ("Shown, and not produced", counts.set_aside, "They were settled as not responsive."),
        ("Withheld as privileged", counts.privileged, "The court upheld the claim."),
        ("Kept back by the cap", counts.capped, "The producer or the court calls them responsive."),
        ("Too large to deposit", counts.oversized, "Each may be responsive."),
        ("Withheld, never shown", counts.never_shown, why_not),
    ]
    return [lines[0], *(line for line in lines[1:] if line[1])]


def counts(result: Result) -> dict[str, str]:
    fates = result.counts
    shown = {
        "responsive": fates.responsive,
        "not responsive": fates.not_responsive + fates.set_aside,
        "not reviewed": fates.undecided,
    }
    breakdown = ", ".join(f"{count:,} {kind}" for kind, count in shown.items() if count) or "none"
    lines = {
        "Disclosed": f"{len(result.disclosed):,} of {result.documents:,}: {breakdown}",
        "Withheld": f"{result.documents - len(result.disclosed):,}",
    }
    if fates.set_aside:
        lines["Disclosed"] += f". The production has {fates.produced:,} of them"
    if result.disputed:
        lines["Disputed"] = f"{len(result.disputed):,}; {len(result.overturned):,} overturned"
    if result.uncertified:
        lines["Uncertified"] = f"{result.uncertified:,} disclosed for want of a proof that fits"
    if result.unneeded:
        lines["Unneeded"] = f"{result.unneeded:,} that the protocol did not call for"
    if rounded := result.rounded_columns:
        steps = [f"{name} to steps of {step:.1g}" for name, step in rounded.items()]
        lines["Rounded"] = some(steps)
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


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 100_000 else f"{count:,} bytes"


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
