"""The requester's report, as one HTML page that loads nothing and runs nothing."""

from importlib.resources import files

from jinja2 import Environment

from launch.reporting.summary import assumptions, counts, tally, title, verdict
from launch.result import Result
from protocol.documents.extraction import extract_deposited
from protocol.sealing import Document
from protocol.shelf import loaded

_EXCERPT_CHARACTERS = 160
_COLOURS = {"responsive": "#b2182b", "not responsive": "#2166ac", "not reviewed": "#92c5de"}


def html_report(result: Result) -> str:
    bars = [(f"Disclosed, {kind}", count, _COLOURS[kind]) for kind, count in tally(result).items()]
    bars.append(("Withheld", result.documents - len(result.disclosed), "#999"))
    ruled = set(result.disputed)
    disputes = [
        (
            one.document.id,
            _excerpt(loaded(one.document), result.featuriser.extractor),
            (said.producer, said.requester, said.settled),
        )
        for one in result.production
        if (said := one.decision)
        and one.document.id in ruled
        and (said.disputed or said.unconfirmed or said.overturned)
    ]
    template = files("launch.reporting").joinpath("report.html").read_text(encoding="utf-8")
    return (
        Environment(autoescape=True, trim_blocks=True)
        .from_string(template)
        .render(
            outcome=title(result).replace("_", " "),
            documents=result.documents,
            verdict=verdict(result),
            assumptions=assumptions(result),
            counts=counts(result),
            bars=bars,
            disputes=disputes,
        )
    )


def _excerpt(document: Document, extractor: int | None) -> str:
    if document.kind == "row":
        return "a row of numbers"
    found = extract_deposited(document, extractor)
    subject = f"{found.headers['Subject']}: " if found.headers.get("Subject") else ""
    text = " ".join((subject + (found.body or found.text)[:2000]).split())
    return text[:_EXCERPT_CHARACTERS] + "…" * (len(text) > _EXCERPT_CHARACTERS)
