"""An outcome in plain words: what happened, what is proved, and what that rests on."""

import math
from decimal import ROUND_CEILING, Context

from launch.assurance import Assurance
from launch.result import DiscoveryResult, Result
from protocol.documents.copies import NEAR
from protocol.terms import Discovery, Terms

FORMAT_1_RULES = (
    "The matter file is of format 1, so the matter keeps the rules of that format: the list of "
    "documents with no usable text is the producer's word, those documents can be ranked, and "
    "where only the requester says yes, that steers the ranking with no ruling. A new matter "
    "file has none of these gaps."
)
_UNSEARCHED = "THE REST OF THE CORPUS WAS NOT SEARCHED."
_CAPPED = (
    "The next disclosure would have passed the agreed cap, so the matter stopped before it. The "
    "producer can bring that about, for example by calling her labels inseparable."
)
_STRICT = {
    "verified": "The court changed no label that the proof rests on.",
    "corrected": "The court overturned some of the producer's labels, so every document with text "
    "that could still be responsive was called for too.",
    "not_separable": "No hyperplane was found that separates the labels, so nothing could be "
    "proved safe to withhold, and every document that is not privileged was disclosed.",
    "stopped": "No hyperplane was found that separates the producers' labels, so the matter "
    "stopped. RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
    "capped": f"{_CAPPED} RESPONSIVE DOCUMENTS MAY BE WITHHELD, even ones labelled so.",
}
_DISCOVERY = {
    "verified": "No label of the sample changed.",
    "corrected": "The court overturned some of the producer's labels, and the classifier was "
    "trained on the settled ones.",
    "not_separable": f"No classifier was found for the sample's labels. {_UNSEARCHED} "
    "Try a kernel.",
    "one_class": f"The sample's reviewed documents are of one class, so no classifier can be "
    f"trained. {_UNSEARCHED} Try a larger sample.",
    "capped": f"{_CAPPED} NOTHING OUTSIDE THE SAMPLE WAS PRODUCED.",
}


def outcome_words(outcome: str, policy: Terms | None) -> str:
    """For any role. `policy` is None if a single party ran a discovery."""
    if outcome not in ("verified", "corrected"):
        return outcome
    if policy is None:
        return "classified, and nothing verified"
    return f"sample {outcome}, the rest unproved" if isinstance(policy, Discovery) else outcome


def title(result: Result) -> str:
    words = outcome_words(result.outcome, result.matter.agreement.policy if result.matter else None)
    if result.proved and result.textless_withheld:
        return f"{words}, except for {_documents(result.textless_withheld)} with no usable text"
    return words


def verdict(result: Result) -> dict[str, str]:
    """Short paragraphs by heading. The first is the headline."""
    if result.audit:
        lines = _audit(result, result.audit)
    elif isinstance(result, DiscoveryResult):
        lines = _discovery(result)
    else:
        lines = _strict(result)
    if result.partly_read:
        covered = "Only the random sample covers" if result.audit else "No proof covers"
        lines["Partly read"] = (
            f"The producer says that {result.partly_read:,} documents have a part, such as a "
            f"scan, that gave no text. {covered} those parts: a person must read them."
        )
    if result.textless:
        lines["No text"] = (
            f"The producer lists {_documents(result.textless)} as having no usable text, and "
            f"{result.textless_withheld:,} of those are withheld unseen. No proof covers them: a "
            "person must read them. That a withheld one has no text is her word."
        )
    if upheld := [line for line in result.privilege_log if line.upheld]:
        lines["Privileged"] = (
            f"Of the claims of privilege the court upheld {len(upheld):,}, and found "
            f"{result.headline.withheld_as_privileged:,} of those documents responsive. They are "
            "withheld and logged."
        )
    if result.matter and result.matter.agreement.seeded:
        lines["Seeded"] = "A seed chose the sample, so the bound holds only in an experiment."
    if result.matter and result.matter.format == 1:
        lines["Format 1"] = FORMAT_1_RULES
    return lines


def assumptions(result: Result) -> list[str]:
    common = [
        "The producer put in every document, unaltered, and nothing else.",
        "The requester recognised the responsive documents that he was shown, and the court "
        "ruled correctly.",
        "The parties ran the software unmodified. It has had no independent security audit.",
    ]
    if not result.matter or result.matter.agreement.rehearsal:
        common.append("This was a rehearsal: labels in a file answered for requester and court.")
    if result.audit:
        return [
            *common,
            "This audit was run once. Repeating it until it looks good voids the bound.",
        ]
    separable = (
        "A linear rule over the documents' features tells the responsive ones from the rest "
        "without error. If none does, responsive documents may be withheld unnoticed."
    )
    features = (
        "The producer deposited each document's true features. That is checked for the documents "
        "that were shown, and is her word for the rest."
    )
    return [separable, features, *common]


def _found(result: Result) -> str:
    counts = result.headline
    unreviewed = sum(not one.decision or one.decision.settled is None for one in result.deliveries)
    return (
        f"Found responsive: {counts.found:,}, of which {counts.delivered:,} delivered and "
        f"{counts.withheld_as_privileged:,} withheld as privileged."
    ) + f" Another {unreviewed:,} came without review." * bool(unreviewed)


def _strict(result: Result) -> dict[str, str]:
    counts, story = result.headline, _STRICT[result.outcome]
    if result.outcome not in ("verified", "corrected"):
        return {"Outcome": f"{_found(result)} Possibly missed: {counts.possibly_missed:,}. {story}"}
    exceptions = {
        "the {:,} withheld as privileged": counts.withheld_as_privileged,
        "any among the {:,} withheld with no usable text": result.textless_withheld,
        "any whose unread part is responsive, among {:,} by her count": result.partly_read,
    }
    left_out = [words.format(count) for words, count in exceptions.items() if count]
    unread = f", and any of {result.partly_read:,} partly read" * bool(result.partly_read)
    apart = f", apart from {' and '.join(left_out)}" if left_out else ""
    return {
        "Outcome": f"{_found(result)} Possibly missed: {counts.possibly_missed:,}, on the "
        f"conditions of the proof{unread}. {story}",
        "Proved": f"{_conditions(result)}, no responsive document was withheld{apart}.",
    }


def _conditions(result: Result) -> str:
    margins = sorted(result.tolerance.items(), key=lambda pair: -pair[1])
    up = Context(prec=1, rounding=ROUND_CEILING).create_decimal_from_float
    widest = [f"{float(up(size)):g} in {name}" for name, size in margins[:3]]
    widest += ["no more in the other columns"] * bool(margins[3:])
    rounded = " on the rounded values" * bool(result.rounded_columns)
    margin = f" with a margin ({', '.join(widest)})" * bool(widest)
    return (
        f"If the true labels are separable{rounded}{margin}, and the producer deposited every "
        "document with its true features"
    )


def _discovery(result: DiscoveryResult) -> dict[str, str]:
    missed = f"Possibly missed: any of the {result.headline.possibly_missed:,} that nobody saw."
    single = result.classifier and not result.matter
    story = "One party labelled the sample and trained on it." if single else None
    lines = {"Outcome": f"{_found(result)} {missed} {story or _DISCOVERY[result.outcome]}"}
    if result.outcome in ("verified", "corrected"):
        if result.matter:
            lines["Verified"] = (
                f"The classifier passed its check. {_conditions(result)}, every responsive one of "
                f"the {result.sample_size:,} sampled documents was found"
                f"{', unless its responsive part gave no text' * bool(result.partly_read)}."
            )
        lines["Not verified"] = (
            "Outside the sample nothing is proved: a responsive document that the classifier "
            "misses stays withheld."
        )
    return lines


def _audit(result: Result, audit: Assurance) -> dict[str, str]:
    unread = result.textless_withheld if result.matter and result.matter.format > 1 else 0
    counting = f", counting all {unread:,} withheld with no usable text" * bool(unread)
    ranking = (
        f"Ranking the rest by likeness to the responsive ones called for {audit.ranked:,} more, "
        f"of which {audit.found_by_ranking:,} were responsive. It guarantees nothing, and the "
        "producer's labels influence it."
    )
    lines = {
        "Outcome": f"{_found(result)} Possibly missed: at most {audit.missed_at_most:,}{counting}, "
        f"with {100 * audit.confidence:g}% confidence. So the requester holds at least "
        f"{_percent(audit.recall_at_least)} of the responsive documents that were deposited.",
        "Proved": f"That bound, whatever the producer's labels. It comes from a random sample of "
        f"{audit.sample:,} of the {audit.population:,} documents that were left"
        f"{' and have text' * bool(unread)}, in which {audit.sample_hits:,} were responsive or "
        "could not be judged.",
        "Empirical": ranking if audit.ranked else "No ranking called for any document.",
    }
    if audit.capped:
        lines["Capped"] = "The agreed cap kept back documents that the audit called for."
    if audit.copies:
        lines["Copies"] = (
            f"{audit.copies:,} more responsive documents came that equal another. They count once."
        )
    if audit.near_copies:
        lines["Near copies"] = (
            f"{audit.near_copies:,} of the delivered share {NEAR:.0%} of their wording with "
            "another. If each such group counts once, the bound is "
            f"{_percent(audit.recall_without_near_copies)}."
        )
    if audit.unlabelled:
        lines["Unlabelled"] = (
            f"The producer says that she had not reviewed {audit.unlabelled:,} documents."
        )
    return lines


def _percent(bound: float) -> str:
    return f"{math.floor(1000 * bound) / 10:g}%"  # a lower bound is never rounded up


def _documents(count: int) -> str:
    return f"{count:,} document{'s' * (count != 1)}"
