"""The review page's web server, on the loopback address only: whom it answers, and with what."""

import hmac
import logging
import math
import re
import secrets
import socket
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import msgspec
from flask import Blueprint, Flask, Response, request, send_file, send_from_directory
from waitress import create_server, wasyncore

from launch.review import reading
from launch.review.decisions import Change, FormerDecision
from launch.review.desk import Desk
from launch.review.search import FILTERS, search_terms, tagged
from launch.session.state import StorageFailure
from protocol.documents.extracted import Extracted, Part
from protocol.documents.parts import file_name
from protocol.documents.privilege.redaction import PrivilegeClaim, substitute
from protocol.errors import BadInput
from protocol.sealing import About, Document

T = TypeVar("T")
News = Callable[[], Mapping[str, object]]
"""Returns the matter's `name`, its search `terms`, whose `move` it is, and any `ending`."""

_TICK_SECONDS = 0.7
"""How long an open page waits before it asks for news again."""

_LINES_A_PAGE = 100
_PAGE = Path(__file__).with_name("page")
# Windows and some distributions have other ideas of these, and nosniff takes them at their word.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
# The words of a request that are not worth highlighting.
_FILLERS = """about after all also and any are before been between but concerning document documents
    each every for from has have including into its mail message messages not other refer regarding
    relate related relating such that the their them these this those was were what which with"""

_HOST = "127.0.0.1"
_MAX_REQUEST_BYTES = 1 << 20
_GRACE_SECONDS = 2
_THREADS = 24
"""Each open tab keeps one busy."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@contextmanager
def serving(desk: Desk, port: int = 0, news: News = dict) -> Iterator[str]:
    """Serve a desk's review page from a thread, on `port` or else on any free one.

    Yields the page's URL. That holds the token, so whoever has it can review. Raises BadInput if
    the port cannot be used.
    """
    if not 0 <= port <= 65535:
        raise BadInput(f"the review page's port must be 0 to 65535, not {port}")
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise BadInput(
            f"the review page cannot use port {port}: {error.strerror}; choose another"
        ) from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    # It would warn on the role's terminal whenever a request has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, object] = {}
    asked_at = -math.inf

    def news_for_page() -> Mapping[str, object]:
        nonlocal asked_at
        asked_at = time.monotonic()
        return news()

    server = create_server(
        application(desk, token, port, news_for_page),
        threads=_THREADS,
        map=channels,
        sockets=[listener],
        max_request_body_size=_MAX_REQUEST_BYTES,
        asyncore_use_poll=True,
    )
    thread = threading.Thread(target=server.run, name="review page", daemon=True)
    thread.start()
    try:
        yield f"http://{_HOST}:{port}/{token}/"
    finally:
        if time.monotonic() - asked_at < 3 * _TICK_SECONDS and news().get("ending"):
            time.sleep(2 * _TICK_SECONDS)  # an open page learns how the matter ended
        # The last submit is answered first. Then the loop closes its own sockets, and so ends.
        server.task_dispatcher.shutdown(timeout=_GRACE_SECONDS)
        with suppress(OSError):  # the loop may close the trigger before it is pulled
            server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(_GRACE_SECONDS)


def application(desk: Desk, token: str, port: int, news: News = dict) -> Flask:
    """Return the page's WSGI application, which answers only on `port` and under `token`.

    The token leads the path. A cookie would also go to every other port of this host.
    """
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(_routes(desk, news), url_prefix=f"/{token}")
    names = ("127.0.0.1", "localhost")
    hosts = {f"{name}:{port}" for name in names} | set(names if port == 80 else ())

    @app.before_request
    def admit() -> Response | None:
        # Another Host is a web site that has pointed its own name at the loopback address.
        if (host := request.headers.get("Host")) not in hosts:
            return _refusal(f"This page answers only at 127.0.0.1:{port}.")
        origin = request.headers.get("Origin")
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            return _refusal("Only the review page itself may ask for this.")
        offered = request.path[1:].partition("/")[0]
        if not hmac.compare_digest(offered.encode(errors="replace"), token.encode()):
            return _refusal("Open the whole address that the command printed when it last started.")
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _refusal(text: str) -> Response:
    return Response(text, 403, mimetype="text/plain")


def _routes(desk: Desk, news: News) -> Blueprint:
    """Return the page's files and its calls on `desk`. A refused call answers with an `error`.

    With `?redacted=1`, a call about a document is about what its claim of privilege would leave.
    """
    blueprint = Blueprint("review", __name__)
    read = lru_cache(4)(reading.with_parts)  # each picture would otherwise read its document anew

    def shown(key: str, number: int) -> tuple[Document, list[Part], Extracted]:
        document = desk.document(key, number)
        if request.args.get("redacted"):
            redacted = substitute(document, desk.answer(key, number).claim or PrivilegeClaim())
            if not redacted:
                raise BadInput("the claim covers the whole document")
            document = redacted
        return document, *read(document, desk.batch(key).columns)

    def part_at(key: str, number: int, place: int) -> Part:
        if place >= len(parts := shown(key, number)[1]):
            raise BadInput("the document has no such attachment")
        return parts[place]

    @blueprint.get("/")
    @blueprint.get("/<any('review.js', 'reading.js', 'list.js', 'common.js', 'review.css'):name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_MEDIA_TYPES[Path(name).suffix])

    @blueprint.get("/tick")
    def tick() -> Response:
        """A browser slows the timers of a tab that is out of sight, but not its requests."""
        time.sleep(_TICK_SECONDS)
        return _json()

    @blueprint.get("/status")
    def status() -> Response:
        place = request.args.get("batch"), request.args.get("number", 0, type=int)
        return _json(**_status(desk, *place), news=news())

    @blueprint.get("/<key>/list")
    def listing(key: str) -> Response:
        query, chosen = request.args.get("search", ""), request.args.get("filter", "")
        batch = desk.batch(key)
        conditions = FILTERS | {"undecided": batch.undecided}
        conditions |= {f"request {one.name}": tagged(one.name) for one in batch.requests}
        numbers = desk.index.matches(key, query, conditions.get(chosen, "TRUE"))
        near = request.args.get("near", 0, type=int)
        place = min(bisect_left(numbers, near), max(len(numbers) - 1, 0))
        start = place // _LINES_A_PAGE * _LINES_A_PAGE
        lines = desk.index.lines(key, numbers[start : start + _LINES_A_PAGE])
        listed = [line._asdict() for line in lines]
        return _json(numbers=numbers, start=start, lines=listed, words=search_terms(query))

    @blueprint.get("/<key>/<int:number>")
    def show(key: str, number: int) -> Response:
        answer = desk.answer(key, number)
        if not desk.keeps(key, number):
            gone = "This document is no longer kept here. Your decision and your note are."
            return _json(id="", parts=[], notices=[gone], answer=answer)
        try:
            document, parts, extracted = shown(key, number)
        except BadInput as error:  # an earlier preview must not stay on the page
            return _json(id="", parts=[], notices=[f"Nothing is shown: {error}."], answer=answer)
        notices = reading.in_plain_words(extracted.notices)
        is_hearing = desk.batch(key).task == "privilege"
        if is_hearing and answer.claim and not request.args.get("redacted"):
            try:
                substitute(document, answer.claim)
            except BadInput as error:
                notices.append(f"If you uphold the claim, all of it is withheld, because {error}.")
        return _json(
            id=document.id,
            kind=document.kind,
            custodians=(document.about or About()).custodians,
            parts=list(map(reading.described, parts)),
            notices=notices,
            answer=answer,
        )

    @blueprint.get("/<key>/<int:number>/<int:place>/original")
    def original(key: str, number: int, place: int) -> Response:
        part = part_at(key, number, place)
        return send_file(BytesIO(part.content), "application/octet-stream", True, file_name(part))

    @blueprint.get("/<key>/<int:number>/<int:place>/pages")
    def pages(key: str, number: int, place: int) -> Response:
        return _json(pages=reading.page_count(part_at(key, number, place)))

    @blueprint.get("/<key>/<int:number>/<int:place>/<int(min=1, max=99999):page>.png")
    def picture(key: str, number: int, place: int, page: int) -> Response:
        return Response(reading.picture(part_at(key, number, place), page), mimetype="image/png")

    @blueprint.post("/<key>/<int:number>")
    def save(key: str, number: int) -> Response:
        former, notice = desk.decide(key, number, _sent(Change), request.args.get("tab", ""))
        return _json(**_status(desk, key, number), former=former, notice=notice)

    @blueprint.post("/<key>/<int:number>/undo")
    def undo(key: str, number: int) -> Response:
        desk.undo(key, number, _sent(FormerDecision), request.args.get("tab", ""))
        return _json(**_status(desk, key, number))

    @blueprint.post("/<key>/submit")
    def submit(key: str) -> Response:
        desk.submit(key, request.args.get("releasing", 0, type=int))
        return _json()

    blueprint.register_error_handler(BadInput, lambda error: (_json(error=str(error)), 400))
    blueprint.register_error_handler(StorageFailure, lambda error: (_json(error=str(error)), 507))
    return blueprint


def _status(desk: Desk, key: str | None, number: int) -> dict[str, object]:
    """`key` and `number` say what the page shows, which an import may have decided since."""
    batches = [batch for batch in desk.batches() if batch.submitted]
    if batch := desk.open_batch():
        batches.append(batch)
    last_request = batches[-1].request if batches else ""
    terms = set(re.findall(r"\w{3,}", last_request.lower())) - set(_FILLERS.split())
    status: dict[str, object] = {"batch": batch, "batches": batches, "terms": sorted(terms)[:200]}
    if batch is None:
        return status
    is_showing = batch.key == key and 1 <= number <= batch.total
    return status | {
        "standing": desk.standing,
        "decided": desk.decided(batch),
        "undecided": desk.next_undecided(batch, number if is_showing else 0),
        "answer": desk.answer(batch.key, number) if is_showing else None,
    }


def _sent(struct: type[T]) -> T:
    try:
        return msgspec.json.decode(request.get_data(), type=struct)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"this is no decision: {error}") from None


def _json(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")
