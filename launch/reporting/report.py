"""Reports for a judge or a lawyer: one HTML page that loads nothing, runs nothing and prints."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment

from launch.matter.agreement import Caption, Matter
from launch.reporting.summary import assumptions, counts, tally, verdict
from launch.result import DiscoveryResult, Result
from protocol import roles
from protocol.documents.extraction import extract_deposited
from protocol.sealing import Document
from protocol.shelf import loaded

_EXCERPT_CHARACTERS = 160
_MOST_ROWS = 20_000
_COLOURS = {"responsive": "#b2182b", "not responsive": "#2166ac", "not reviewed": "#92c5de"}
_METHOD = (
    "The producer locked every document and fixed the collection before anything was shown. "
    "Servers, none of which could read it alone, then chose the documents to unlock, by the "
    "agreed rule. The requester reviewed those, and the court ruled where the sides differed."
)


class Section(NamedTuple):
    heading: str
    note: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()


def label_in_words(label: bool | None) -> str:
    return "no decision" if label is None else "responsive" if label else "not responsive"


def html_report(
    result: Result, sections: Iterable[Section] = (), date: str = "", title: str = ""
) -> str:
    """`sections` list the documents. By default they give only their ids."""
    bars = [(f"Shown, {kind}", count, _COLOURS[kind]) for kind, count in tally(result).items()]
    bars.append(("Withheld", result.documents - len(result.disclosed), "#767676"))
    details = {name: text for name, text in counts(result).items() if name != "Committee"}
    if not result.cost.seconds:  # the producer does not count it
        del details["Cost"]
    if (cost := result.cost).security:
        details["Servers"] = (
            f"{cost.parties}, of which it takes {cost.colluders + 1} to read a secret"
        )
    return page(
        title or "Report on the production",
        result.matter,
        date,
        [*_sample(result), _disputes(result), *(sections or [listing_by_id(result)])],
        verdict=verdict(result, for_a_judge=True),
        method=_METHOD if cost.security else "",
        assumptions=assumptions(result),
        accounts=_accounts(result),
        bars=[(name, count, count / result.documents, colour) for name, count, colour in bars],
        details=details,
    )


def page(
    title: str, matter: Matter | None, date: str, sections: Sequence[Section], **more: object
) -> str:
    template = files("launch.reporting").joinpath("report.html").read_text(encoding="utf-8")
    caption = (matter and matter.agreement.caption) or Caption()
    return (
        Environment(autoescape=True, trim_blocks=True)
        .from_string(template)
        .render(
            title=title,
            caption=caption,
            facts=_facts(matter, caption, date),
            digest=matter and matter.digest,
            sections=sections,
            most_rows=_MOST_ROWS,
            **more,
        )
    )


def listing_by_id(result: Result) -> Section:
    rows = [
        (one.document.id, label_in_words(one.decision.settled if one.decision else None))
        for one in result.production
    ]
    return Section("The documents produced", "" if rows else "None.", ("Document", "Found"), rows)


def _facts(matter: Matter | None, caption: Caption, date: str) -> dict[str, str]:
    facts = {"Matter": caption.name or "Not named"}
    if matter:
        agreed = matter.agreement
        for role in (*agreed.producers, roles.REQUESTER, roles.COURT):
            facts[role.title()] = "Rehearsed" if agreed.rehearsal else matter.member(role).name
        facts |= {"Request": agreed.request or "Not stated", "Scope": str(agreed.scope or "")}
    facts |= {"Agreed on": caption.date, "Date": date}
    if caption.earlier:
        facts["Follows"] = "; ".join(f"matter {one}" for one in caption.earlier.matters)
    return {name: text for name, text in facts.items() if text}


def _accounts(result: Result) -> list[tuple[str, int, str]]:
    """Every document that was deposited is in just one of the lines after the total."""
    upheld = [line for line in result.privilege_log if line.upheld]
    redacted = sum(line.substitute is not None for line in upheld)
    left, produced = result.left_out, len(result.production)
    outside = left.custodians + left.dates + left.terms if left else 0
    lines = [
        ("Outside the agreed scope", outside, "Never deposited. The count is the producer's word."),
        ("Dealt with earlier", left.earlier if left else 0, "The same."),
        ("Collected and deposited", result.documents, "A message and its attachments are one."),
        ("Produced", produced, "The agreed rule called for them."),
        ("Produced in part", redacted, "The court upheld privilege over the rest."),
        ("Shown, and not produced", len(result.disclosed) - produced, "Checked: not responsive."),
        ("Withheld as privileged", len(upheld) - redacted, "The court upheld the claim."),
        (
            "Withheld, never shown",
            result.account.unseen,
            "The agreed rule did not call for them to be shown to the requester.",
        ),
    ]
    return [line for line in lines if line[1] or line[0] == "Produced"]


def _sample(result: Result) -> list[Section]:
    if not isinstance(result, DiscoveryResult):
        return []
    rows = [
        (
            one.document.id,
            label_in_words(one.decision.producer),
            label_in_words(one.decision.settled),
        )
        for one in result.deliveries
        if one.decision
    ]
    note = (
        f"The sample had {result.sample_size:,} documents, and the requester reviewed these "
        f"{len(rows):,} of them. In all, {len(result.produced):,} documents were produced as "
        "responsive."
    )
    produced = [(id_,) for id_ in result.produced]
    return [
        Section("The sample", note, ("Document", "The producer said", "Found"), rows),
        Section("Produced as responsive", "" if produced else "None.", ("Document",), produced),
    ]


def _disputes(result: Result) -> Section:
    ruled = set(result.disputed)
    rows = [
        (
            one.document.id,
            _excerpt(loaded(one.document), result.featuriser.extractor),
            *map(label_in_words, (said.producer, said.requester, said.settled)),
        )
        for one in result.production
        if (said := one.decision)
        and one.document.id in ruled
        and (said.disputed or said.unconfirmed or said.overturned)
    ]
    note = "" if rows else "No document that was produced went to the court over its label."
    return Section("Disputes", note, ("Document", "Begins", "Producer", "Requester", "Court"), rows)


def _excerpt(document: Document, extractor: int | None) -> str:
    if document.kind == "row":
        return "a row of numbers"
    found = extract_deposited(document, extractor)
    subject = f"{found.headers['Subject']}: " if found.headers.get("Subject") else ""
    text = " ".join((subject + (found.body or found.text)[:2000]).split())
    return text[:_EXCERPT_CHARACTERS] + "…" * (len(text) > _EXCERPT_CHARACTERS)
