"""Reports for a judge or a lawyer: one HTML page that loads nothing, runs nothing and prints."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment

from launch.reporting.summary import accounts, assumptions, counts, verdict
from launch.result import DiscoveryResult, Result
from launch.session.matter_file import Caption, Matter
from protocol import roles
from protocol.documents.extraction import extract_deposited
from protocol.documents.scope import LeftOut
from protocol.sealing import Document
from protocol.shelf import loaded

_EXCERPT_CHARACTERS = 160
_MOST_ROWS = 20_000
_COLOURS = {"Produced": "#b2182b", "Shown": "#2166ac"}
_GREY = "#767676"
_METHOD = (
    "The producer locked every document and fixed the collection before anything was shown. "
    "Servers, none of which could read it alone, then chose the documents to unlock, by the "
    "agreed rule. The requester reviewed those, and the court ruled where the sides differed."
)
_DIRECT = (
    "The producer fixed the collection with a digital fingerprint before anything was shown, and "
    "handed over what it called responsive. A random sample of the rest was then drawn by two "
    "coins, one from each side, and the requester reviewed it. The court ruled only when asked."
)


class Section(NamedTuple):
    """A part of a page: a heading, a note and perhaps a table."""

    heading: str
    note: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()


def label_in_words(label: bool | None) -> str:
    """A label as the reports print it. None is "no decision"."""
    return "no decision" if label is None else "responsive" if label else "not responsive"


def html_report(
    result: Result, sections: Iterable[Section] = (), date: str = "", title: str = ""
) -> str:
    """The page for a result. `sections` list the documents; by default, only their ids."""
    bars = [
        (name, count, count / result.documents, _COLOURS.get(name.split()[0].rstrip(","), _GREY))
        for name, count, _ in accounts(result)
    ]
    details = {name: text for name, text in counts(result).items() if name != "Committee"}
    if not result.cost.seconds:  # the producer does not count it
        details.pop("Cost", None)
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
        method=_DIRECT if result.is_direct else _METHOD if cost.security else "",
        assumptions=assumptions(result),
        accounts=_accounts(result),
        bars=bars,
        details=details,
    )


def page(
    title: str, matter: Matter | None, date: str, sections: Sequence[Section], **more: object
) -> str:
    """A page with the matter's caption and these sections. `more` goes to the template."""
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


def with_verdict(report: str, verdict: str) -> str:
    """A page from `html_report`, with this in place of all that it says was found and proved."""
    start, end = "<h2>What was found, and what is proved</h2>", "<h2>How to verify it</h2>"
    before, _, rest = report.partition(start)
    return (
        f'{before}{start}\n<p class="verdict">{escape(verdict)}</p>\n{end}{rest.partition(end)[2]}'
    )


def listing_by_id(result: Result) -> Section:
    """The produced documents, each with its settled label."""
    rows = [
        (delivery.document.id, label_in_words(getattr(delivery.decision, "settled", None)))
        for delivery in result.production
    ]
    return Section("The documents produced", "" if rows else "None.", ("Document", "Found"), rows)


def _facts(matter: Matter | None, caption: Caption, date: str) -> dict[str, str]:
    facts = {"Matter": caption.name or "Not named"}
    if matter:
        agreed = matter.agreement
        for role in (*agreed.producers, roles.REQUESTER, roles.COURT):
            facts[role.title()] = "Rehearsed" if agreed.rehearsal else matter.member(role).name
        facts |= {"Request": agreed.wording or "Not stated", "Scope": str(agreed.scope or "")}
    facts |= {"Agreed on": caption.date, "Date": date}
    if caption.earlier:
        facts["Follows"] = "; ".join(f"matter {digest}" for digest in caption.earlier.matters)
    return {name: text for name, text in facts.items() if text}


def _accounts(result: Result) -> list[tuple[str, int, str]]:
    """Every document that was deposited is in just one of the lines after the total."""
    left = result.left_out or LeftOut()
    unchecked = "Never deposited. Nothing checks the producer's count."
    before = [
        ("Outside the agreed scope", left.custodians + left.dates + left.terms, unchecked),
        ("Dealt with earlier", left.earlier, unchecked),
        ("Collected and deposited", result.documents, "A message and its attachments are one."),
    ]
    return [*(line for line in before if line[1]), *accounts(result)]


def _sample(result: Result) -> list[Section]:
    if not isinstance(result, DiscoveryResult):
        return []
    rows = [
        (delivery.document.id, label_in_words(decision.producer), label_in_words(decision.settled))
        for delivery in result.deliveries
        if (decision := delivery.decision)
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
            delivery.document.id,
            "" if delivery.set_aside else _excerpt(loaded(delivery.document)),
            *map(label_in_words, (decision.producer, decision.requester, decision.settled)),
        )
        for delivery in result.deliveries
        if (decision := delivery.decision)
        and delivery.document.id in ruled
        and (decision.disputed or decision.unconfirmed or decision.overturned)
    ]
    note = "" if rows else "No document that was shown went to the court over its label."
    return Section("Disputes", note, ("Document", "Begins", "Producer", "Requester", "Court"), rows)


def _excerpt(document: Document) -> str:
    if document.kind == "row":
        return "a row of numbers"
    found = extract_deposited(document)
    subject = f"{found.headers['Subject']}: " if found.headers.get("Subject") else ""
    text = " ".join((subject + (found.body or found.text)[:2000]).split())
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"
