"""What each policy's outcome means: what was proved, on what conditions, and what was not.

A policy that has no sentences here is reported from its names, and is said to prove nothing but
the bound that it gives, if any.
"""

from decimal import ROUND_CEILING, Context
from typing import Any

from launch.reporting.words import count_of_documents, percent
from launch.result import DiscoveryResult, Result
from protocol.bounds.recall import may_be_missed
from protocol.features.table import TableFeaturiser
from protocol.messaging.messages import Standing
from protocol.messaging.record import has_statements
from protocol.policies.assurance import Assurance
from protocol.policies.audit import Audit
from protocol.policies.discovery import Discovery, SingleParty
from protocol.policies.recall import RecallAssurance
from protocol.policies.strict import Strict

Paragraphs = dict[str, str]
"""By heading. `Outcome` comes first."""

_PROVED = ("verified", "corrected")
_STOPPED = (
    "The producer found no linear rule that holds for the values as written, so the matter "
    "stopped, and nothing is proved. The producer can bring that about."
)
_CAPPED = (
    "The next disclosure would have passed the agreed cap, so the matter stopped before it. The "
    "producer can bring that about, for example by calling too many documents responsive."
)
_UNSEARCHED = "THE REST OF THE CORPUS WAS NOT SEARCHED."
_STRICT_OUTCOMES = {
    "verified": "The court changed no label that the proof rests on.",
    "corrected": "The court overturned some of the producer's labels, so every document with text "
    "that could still be responsive by the settled ones was called for too.",
    "not_separable": "No linear rule was found that fits the labels, so nothing could be "
    "proved safe to withhold, and every document that is not privileged was disclosed.",
    "stopped": f"{_STOPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
    "capped": f"{_CAPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
}
_DISCOVERY_OUTCOMES = {
    "verified": "No label of the sample changed.",
    "corrected": "The court overturned some of the producer's labels, and the classifier was "
    "trained on the settled ones.",
    "not_separable": f"No classifier was found for the sample's labels. {_UNSEARCHED} "
    "None is needed to prove an agreed recall: label a few responsive documents, leave "
    "the rest blank, and use the recall policy. Or try a kernel.",
    "stopped": f"{_STOPPED} {_UNSEARCHED} RESPONSIVE DOCUMENTS OF THE SAMPLE MAY BE WITHHELD TOO. "
    "The recall policy needs no such rule.",
    "one_class": "By its reviewed documents the sample holds one class only, so no classifier can "
    f"be trained. {_UNSEARCHED} Try a larger sample.",
    "capped": f"{_CAPPED} NOTHING OUTSIDE THE SAMPLE WAS PRODUCED.",
}
_STAGES = {
    "claimed": "the producer's own picks",
    "earlier": "what was examined before",
    "known": "the documents that the requester named",
    "learn": "the producer's review of the ranking",
    "probe": "the probe",
    "chase": "the chase",
    "sample": "the random sample",
}


def policy_paragraphs(result: Result, for_a_judge: bool = False) -> Paragraphs:
    """What the result's policy has shown. `Outcome` goes on from the counts of what was found.

    `for_a_judge` does without the words of geometry.
    """
    return _shown(result, for_a_judge) | _evidence(result, "servers" if for_a_judge else "parties")


def _evidence(result: Result, parties: str) -> Paragraphs:
    """How far a committee's record holds against the committee itself."""
    if not (result.matter and result.record and result.record.signatures):
        return {}
    samples = result.steps("sample")
    if not has_statements(result.record):
        return {
            "Record": "An earlier release began it, so it has no coin and no signature of a side "
            f"or the court. The labels, the rulings and any sample rest on the {parties}' word."
        }
    if any(facts["coin"] is None for facts in samples):
        return {"Record": "The rehearsal chose its sample, by a seed or by hand. No coin drew it."}
    if result.matter.agreement.rehearsal:
        return {}
    words = f"Each label and ruling bears its author's signature, which the {parties} cannot forge."
    if samples:
        words += f" Each sample follows from its coin, which {parties} who collude could choose."
    return {"Record": words}


def _shown(result: Result, for_a_judge: bool) -> Paragraphs:
    policy, audit = type(result.policy), result.audit
    if policy is Strict and not audit:
        return _strict(result, for_a_judge)
    if policy in (Discovery, SingleParty):
        return _discovery(result, for_a_judge)
    if not audit:
        missed = f"Possibly missed: {result.headline.possibly_missed:,}."
        return {"Outcome": f"{missed} This report vouches for no lower number."} | _named(result)
    if isinstance(audit, RecallAssurance):
        lines = _recall(result, audit)
    else:
        lines = _audit(result, audit) if policy is Audit else _named(result)
    if policy is Strict:
        lines = _in_place_of_strict(result, for_a_judge) | lines
    return {"Outcome": _bound(result, audit), **lines, **_remarks_on_bound(result, audit)}


def rests_on_a_linear_rule(result: Result) -> bool:
    """Whether its guarantee needs the true labels to be separable, but for any outliers."""
    return isinstance(result.policy, Strict | Discovery | SingleParty) and not result.audit


def standing_line(so_far: Standing) -> str:
    """For the two sides, while they review: what is proved so far, and how much is left."""
    if so_far.proved is None and so_far.stage == "learn":
        return "Nothing is proved yet. The random sample comes after the producer's second look."
    if so_far.proved is None:
        whose = (
            _STAGES["claimed"]
            if so_far.stage == "claimed"
            else "documents that were examined before"
        )
        return f"Nothing is proved yet. These are {whose}."
    ahead = "it ends with"
    if so_far.left:
        ahead = f"about {so_far.left:,} documents are left to check after"
    return (
        f"So far a recall of {percent(so_far.proved)} is proved, of the agreed "
        f"{percent(so_far.target)}, by the producer's count of copies. If nothing more turns "
        f"up, {ahead} this batch."
    )


def _named(result: Result) -> Paragraphs:
    """For a policy that has no sentences here."""
    purpose = (type(result.policy).__doc__ or "").strip().partition("\n")[0]
    lines = {"Policy": f"{result.policy.tag()}. {purpose}".strip()}
    if result.findings:
        figures = (f"{name.replace('_', ' ')}: {value}" for name, value in result.findings.items())
        lines["Findings"] = f"As the parties signed them, {'; '.join(figures)}."
    return lines


# The Critical Points Protocol


def _strict(result: Result, for_a_judge: bool) -> Paragraphs:
    missed = f"Possibly missed: {result.headline.possibly_missed:,}"
    story, partly_read = _STRICT_OUTCOMES[result.outcome], result.partly_read
    if result.outcome not in _PROVED:
        return {"Outcome": f"{missed}. {story}"}
    unread = f", and any of {partly_read:,} partly read" if partly_read else ""
    return {
        "Outcome": f"{missed}, on the conditions of the proof{unread}. {story}",
        "Proved": _proved(result, for_a_judge),
        **_conflicts(result),
    }


def _proved(result: Result, for_a_judge: bool) -> str:
    partly_read, most = result.partly_read, result.outliers_withheld
    exceptions = {
        "the {:,} withheld as privileged": result.headline.withheld_as_privileged,
        "any among the {:,} withheld with no usable text": result.textless_withheld,
        "any whose unread part is responsive, among {:,} by the producer's count": partly_read,
    }
    left_out = " and ".join(words.format(count) for words, count in exceptions.items() if count)
    apart = f", apart from {left_out}" if left_out else ""
    withheld = "no responsive document was withheld"
    if most:
        withheld = f"the responsive documents that were withheld number at most {most:,}"
    return f"{_conditions(result, for_a_judge)}, {withheld}{apart}."


def _in_place_of_strict(result: Result, for_a_judge: bool) -> Paragraphs:
    """Why a strict matter went on to prove the recall."""
    assert isinstance(result.policy, Strict)
    outliers, found = result.policy.outliers, len(result.witnesses)
    but_for = f" but for {outliers:,}" if outliers else ""
    if found > outliers:
        proof = f"THE STRICT PROOF IS REFUTED: no linear rule fits the settled labels{but_for}."
    else:
        proof = (
            f"No linear rule was found that fits the settled labels{but_for}, so the strict "
            "proof may rest on a false assumption."
        )
        if not (result.audit and result.audit.reread):  # that may have changed a layer's label
            proof += f" {_proved(result, for_a_judge)}"
    return {"Proof": f"{proof} The matter went on to the agreed recall.", **_conflicts(result)}


def _conflicts(result: Result) -> Paragraphs:
    """What came of labels that were not separable."""
    lines = {}
    if result.suspects:
        who = "The committee" if result.policy.oblivious else "The producer"
        lines["Suspects"] = (
            f"{who} put {count_of_documents(result.suspects)} forward for review, as standing in "
            "the way of a linear rule."
        )
    if sizes := [len(facts["rows"]) for facts in result.steps("witness")]:
        sets = f"each of {len(sizes):,} separate sets of reviewed documents"
        lines["Witness"] = (
            "Every linear rule gets a label that the court gave wrong among "
            f"{sets if sizes[1:] else f'{sizes[0]:,} reviewed documents'}. The record lists them."
        )
    return lines


def _discovery(result: Result, for_a_judge: bool) -> Paragraphs:
    assert isinstance(result, DiscoveryResult)
    is_checked, story = isinstance(result.policy, Discovery), _DISCOVERY_OUTCOMES[result.outcome]
    if result.outcome == "verified" and not is_checked:
        story = "One side labelled the sample and trained on it."
    missed = result.headline.possibly_missed
    lines = {"Outcome": f"Possibly missed: any of the {missed:,} that nobody saw. {story}"}
    lines |= _conflicts(result)
    if result.outcome not in _PROVED:
        return lines
    if is_checked:
        unless = ", unless its responsive part gave no text" if result.partly_read else ""
        lines["Verified"] = (
            f"The classifier passed its check. {_conditions(result, for_a_judge)}, every "
            f"responsive one of the {result.sample_size:,} sampled documents was found{unless}."
        )
    lines["Not verified"] = (
        "Outside the sample nothing is proved: a responsive document that the classifier misses "
        "stays withheld."
    )
    return lines


def _conditions(result: Result, for_a_judge: bool) -> str:
    """Those of the proof, as the start of a sentence."""
    rule = "the true labels are separable"
    if for_a_judge:
        rule = (
            "one weighting of the documents' features tells all the responsive ones from the rest"
        )
    if isinstance(result.policy, Strict) and result.policy.outliers:
        rule += f" but for at most {count_of_documents(result.policy.outliers)}"
    deposit = "the producer deposited every document with its true features"
    if result.rounded_columns and result.matter and result.matter.format < 3:
        rule += " on the rounded values"  # nothing held that proof to the values as written
    elif result.rounded_columns:
        deposit += " and ran the check of the rounded columns unmodified"
    if margins := sorted(result.tolerance.items(), key=lambda pair: -pair[1]):
        rounded_up = Context(prec=1, rounding=ROUND_CEILING).create_decimal_from_float
        widest = [f"{float(rounded_up(size)):g} in {name}" for name, size in margins[:3]]
        if margins[3:]:
            widest.append("no more in the other columns")
        rule += f" with a margin ({', '.join(widest)})"
    return f"If {rule}, and {deposit}"


# The policies that bound recall


def _audit(result: Result, audit: Assurance) -> Paragraphs:
    ranking = (
        f"Ranking the rest by likeness to the responsive ones called for {audit.ranked:,} "
        f"more, of which {audit.found_by_ranking:,} were found responsive"
        f"{_undecided(audit.ranked_undecided)}. It guarantees nothing, and the producer's "
        "labels influence it."
    )
    return {
        "Proved": "That bound, whatever the producer's labels. It comes from a random sample "
        f"of {audit.sample:,} of the {audit.population:,} documents that were left, in which "
        f"{_hits(result, audit)}.",
        "Empirical": ranking if audit.ranked else "No ranking called for any document.",
    }


def _recall(result: Result, audit: RecallAssurance) -> Paragraphs:
    lines = {
        "Target": _target(result, audit),
        "Basis": "That bound holds whatever the producer's labels. It comes from "
        f"{audit.sample:,} random draws among the {audit.population:,} documents that were "
        f"left, of which {_hits(result, audit)}.",
        "Steps": f"Responsive: {_found_by_stage(audit.steps)}. Only the sample proves anything.",
    }
    if audit.in_camera:
        lines["In camera"] = "The court did the checking, and passed on what was responsive."
    return lines


def _is_privilege_apart(result: Result) -> bool:
    """Not in a record of an earlier release, nor for a table with no claim over a row."""
    examined = (result.receipt and result.receipt.closing.audit) or {}
    is_table = isinstance(result.featuriser, TableFeaturiser)
    return bool(examined.get("privilege_apart")) and bool(result.privilege_log or not is_table)


def _hits(result: Result, audit: Assurance) -> str:
    unprivileged = " and not privileged," if _is_privilege_apart(result) else ""
    return f"{audit.sample_hits:,} were responsive{unprivileged} or could not be judged"


def _bound(result: Result, audit: Assurance) -> str:
    counting = f", counting all {audit.unread:,} that nobody could read" if audit.unread else ""
    unprivileged, privileged = "", f" The {audit.privileged:,} privileged count against that."
    if _is_privilege_apart(result):
        unprivileged = " and are not privileged"
        privileged = f" The {audit.privileged:,} privileged count on neither side of that."
    return (
        f"Possibly missed: at most {audit.missed_at_most:,}{counting}, with "
        f"{100 * audit.confidence:g}% confidence. So the requester holds at least "
        f"{percent(audit.recall_at_least)} of the responsive documents that were deposited"
        f"{_outside_containers(result)}{unprivileged}.{privileged if audit.privileged else ''}"
    )


def _target(result: Result, audit: RecallAssurance) -> str:
    goal = f"agreed recall of {percent(audit.target)}"
    if audit.reached:
        proved = f"The {goal} is proved{_outside_containers(result)}"
        if (without := audit.recall_without_near_copies) < audit.target:
            return f"{proved}, counting near copies apart; without them, {percent(without)}."
        return f"{proved}."
    capped = "the cap stopped the matter"
    if audit.known_and_capped:
        capped += f", with {audit.known_and_capped:,} known as responsive still withheld"
    refused = result.findings["refused"] if result.is_direct else 0
    undecided = audit.unjudged - refused
    reasons = {
        "the matter stopped on a false count of copies by the producer": audit.miscounted,
        capped: audit.capped,
        f"the producer did not open {count_of_documents(refused)}": refused,
        f"even the court left {count_of_documents(undecided)} undecided": undecided,
        f"the court has since let the producer claw back {audit.clawed_back:,}": audit.clawed_back,
    }
    privileged = 0 if _is_privilege_apart(result) else audit.privileged
    if privileged + audit.unread > may_be_missed(audit.responsive, 0, audit.target):
        reasons[f"privilege keeps back {privileged:,} of the responsive"] = privileged
        reasons[f"{audit.unread:,} too large to deposit count as missed"] = audit.unread
    why = ", and ".join(reason for reason, holds in reasons.items() if holds)
    return f"THE {goal.upper()} IS NOT PROVED: {why}."


def _found_by_stage(steps: list[dict[str, Any]]) -> str:
    parts = []
    for kind, words in _STAGES.items():
        if batches := [step for step in steps if step["step"] == kind]:
            seen = "labelled_by_producer" if kind == "learn" else "examined"
            found, total, undecided = (
                sum(batch[name] for batch in batches) for name in ("found", seen, "undecided")
            )
            parts.append(f"{found:,} of {total:,} in {words}{_undecided(undecided)}")
    return "; ".join(parts)


def _remarks_on_bound(result: Result, audit: Assurance) -> Paragraphs:
    from protocol.documents.copies import NEAR  # with the readers of every format

    lines = {
        "Unit": "The bound counts documents. A message with its attachments is one, and so is a "
        "file or a table's row. Equal documents count once.",
        "Reviewers": _reviewers(audit),
    }
    if audit.set_aside:
        lines["Set aside"] = (
            f"{count_of_documents(audit.set_aside)} were shown, and are not responsive. The "
            "production leaves them out, and the record has their hashes."
        )
    if audit.capped:
        lines["Capped"] = "The agreed cap kept back documents that the policy called for."
    if audit.copies:
        lines["Copies"] = (
            f"Of the delivered, {audit.copies:,} equal another, so the bound counts "
            f"{audit.responsive:,}."
        )
    if audit.near_copies:
        lines["Near copies"] = (
            f"{audit.near_copies:,} of the delivered share {NEAR:.0%} of their wording with "
            "another. If each such group counts once, the bound is "
            f"{percent(audit.recall_without_near_copies)}."
        )
    if audit.unlabelled:
        lines["Unlabelled"] = (
            f"The producer says that it has not reviewed {count_of_documents(audit.unlabelled)}."
        )
    if (drawable := result.textless_withheld - audit.unread) > 0:
        lines["No text"] = (
            f"{count_of_documents(drawable)} that the producer lists as having no usable "
            "text are withheld unseen. No ranking can find those, so only the random sample "
            "covers them. The court examined any that it drew."
        )
    return lines


def _reviewers(audit: Assurance) -> str:
    if not audit.requester_tested:
        return "No responsive document of the producer's choosing tested the requester's review."
    line = (
        f"The requester missed {audit.requester_missed:,} of {audit.requester_tested:,} responsive "
        "documents that the producer or the court found."
    )
    if audit.reread:
        reread = count_of_documents(audit.reread)
        line += f" The court read again {reread} that the requester had cleared."
    return line


def _outside_containers(result: Result) -> str:
    return " outside the containers that stayed shut" if result.unopened else ""


def _undecided(count: int) -> str:
    return f", with {count:,} left undecided" if count else ""
