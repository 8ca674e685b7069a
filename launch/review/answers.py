"""What the review page can ask for, and what it is told."""

import re
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import msgspec
from flask import Blueprint, Response, request, send_file, send_from_directory

from launch.matter.state import StorageFailure
from launch.review import reading
from launch.review.desk import Change, Desk, Former
from launch.review.finding import FILTERS, words_of
from protocol.documents.extracted import Extracted, Part
from protocol.documents.parts import file_name
from protocol.documents.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput
from protocol.sealing import About, Document

News = Callable[[], Mapping[str, object]]
"""Of the matter: its `name`, its search `terms`, whose `move` it is, and any `ending`."""

TICK_SECONDS = 0.7

_LINES_A_PAGE = 100
_PAGE = Path(__file__).with_name("page")
# Windows and some distributions have other ideas of these, and nosniff takes them at their word.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_FILLERS = """about after all also and any are before been between but concerning document documents
    each every for from has have including into its mail message messages not other refer regarding
    relate related relating such that the their them these this those was were what which with"""

T = TypeVar("T")


def routes(desk: Desk, news: News) -> Blueprint:
    at = Blueprint("review", __name__)
    read = lru_cache(4)(reading.with_parts)  # each picture would otherwise read its document anew

    def shown(key: str, number: int) -> tuple[Document, list[Part], Extracted]:
        document = desk.document(key, number)
        if request.args.get("rest"):
            rest = substitute(document, desk.answer(key, number).claim or PrivilegeClaim())
            if not rest:
                raise BadInput("the claim covers the whole document")
            document = rest
        return document, *read(document, desk.batch(key).columns)

    def part_at(key: str, number: int, place: int) -> Part:
        if place >= len(parts := shown(key, number)[1]):
            raise BadInput("the document has no such attachment")
        return parts[place]

    @at.get("/")
    @at.get("/<any('review.js', 'reading.js', 'list.js', 'common.js', 'review.css'):name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_MEDIA_TYPES[Path(name).suffix])

    @at.get("/tick")
    def tick() -> Response:
        """A browser slows the timers of a tab that is out of sight, but not its requests."""
        time.sleep(TICK_SECONDS)
        return _json()

    @at.get("/status")
    def status() -> Response:
        place = request.args.get("batch"), request.args.get("number", 0, type=int)
        return _json(**_status(desk, *place), news=news())

    @at.get("/<key>/list")
    def listing(key: str) -> Response:
        query, chosen = request.args.get("search", ""), request.args.get("filter", "")
        conditions = FILTERS | {"undecided": desk.batch(key).undecided}
        numbers = desk.index.matches(key, query, conditions.get(chosen, "TRUE"))
        near = request.args.get("near", 0, type=int)
        place = min(sum(one < near for one in numbers), max(len(numbers) - 1, 0))
        start = place // _LINES_A_PAGE * _LINES_A_PAGE
        lines = desk.index.lines(key, numbers[start : start + _LINES_A_PAGE])
        listed = [one._asdict() for one in lines]
        return _json(numbers=numbers, start=start, lines=listed, words=words_of(query))

    @at.get("/<key>/<int:number>")
    def document(key: str, number: int) -> Response:
        answer = desk.answer(key, number)
        if not desk.keeps(key, number):
            gone = "This document is no longer kept here. Your decision and your note are."
            return _json(id="", parts=[], notices=[gone], answer=answer)
        try:
            one, parts, found = shown(key, number)
        except BadInput as error:  # an earlier preview must not stay on the page
            return _json(id="", parts=[], notices=[f"Nothing is shown: {error}."], answer=answer)
        notices = reading.in_plain_words(found.notices)
        if desk.batch(key).task == "privilege" and answer.claim and not request.args.get("rest"):
            try:
                substitute(one, answer.claim)
            except BadInput as error:
                notices.append(f"If you uphold the claim, all of it is withheld, because {error}.")
        return _json(
            id=one.id,
            kind=one.kind,
            size=len(one.content),
            custodians=(one.about or About()).custodians,
            parts=list(map(reading.described, parts)),
            headers=list(found.headers.items()),
            body=found.body,
            attachments=[attachment._asdict() for attachment in found.attachments],
            notices=notices,
            answer=answer,
        )

    @at.get("/<key>/<int:number>/original")
    @at.get("/<key>/<int:number>/<int:place>/original")
    def original(key: str, number: int, place: int | None = None) -> Response:
        if place is None:
            one = desk.document(key, number)
            part = Part(one.id, one.kind, one.content, 0, {}, "")
        else:
            part = part_at(key, number, place)
        return send_file(BytesIO(part.content), "application/octet-stream", True, file_name(part))

    @at.get("/<key>/<int:number>/<int:place>/pages")
    def pages(key: str, number: int, place: int) -> Response:
        return _json(pages=reading.page_count(part_at(key, number, place)))

    @at.get("/<key>/<int:number>/<int:place>/<int(min=1, max=99999):page>.png")
    def picture(key: str, number: int, place: int, page: int) -> Response:
        return Response(reading.picture(part_at(key, number, place), page), mimetype="image/png")

    @at.post("/<key>/<int:number>")
    def save(key: str, number: int) -> Response:
        former, told = desk.decide(key, number, _sent(Change), request.args.get("tab", ""))
        return _json(**_status(desk, key, number), former=former, told=told)

    @at.post("/<key>/<int:number>/undo")
    def undo(key: str, number: int) -> Response:
        desk.undo(key, number, _sent(Former), request.args.get("tab", ""))
        return _json(**_status(desk, key, number))

    @at.post("/<key>/submit")
    def submit(key: str) -> Response:
        desk.submit(key, request.args.get("releasing", 0, type=int))
        return _json()

    at.register_error_handler(BadInput, lambda error: (_json(error=str(error)), 400))
    at.register_error_handler(StorageFailure, lambda error: (_json(error=str(error)), 507))
    return at


def _status(desk: Desk, key: str | None, number: int) -> dict[str, object]:
    """`key` and `number` say what the page shows, which an import may have decided since."""
    batches = [one for one in desk.batches() if one.submitted]
    if batch := desk.open_batch():
        batches.append(batch)
    request_ = batches[-1].request if batches else ""
    terms = set(re.findall(r"\w{3,}", request_.lower())) - set(_FILLERS.split())
    status: dict[str, object] = {"batch": batch, "batches": batches, "terms": sorted(terms)[:200]}
    if batch is None:
        return status
    showing = batch.key == key and 1 <= number <= batch.total
    return status | {
        "standing": desk.standing,
        "decided": desk.decided(batch),
        "undecided": desk.next_undecided(batch, number if showing else 0),
        "answer": desk.answer(batch.key, number) if showing else None,
    }


def _sent(kind: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"this is no decision: {error}") from None


def _json(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")
