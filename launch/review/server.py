"""The review page's web server, on the loopback address only: what it answers, and to whom."""

import hmac
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from flask import Blueprint, Flask, Response, request, send_from_directory
from waitress import create_server, wasyncore

from launch.matter.state import StorageFailure
from launch.review.desk import Change, Desk, displayed
from protocol.errors import BadInput

_HOST = "127.0.0.1"
_MAX_REQUEST_BYTES = 1 << 17
_GRACE_SECONDS = 2

_PAGE = Path(__file__).with_name("page")
# Windows and some distributions have other ideas of these, and nosniff takes them at their word.
_FILES = {"index.html": "text/html", "review.js": "text/javascript", "review.css": "text/css"}

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@contextmanager
def serving(desk: Desk, port: int = 0) -> Iterator[str]:
    """Gives the page's URL. It holds the token, so whoever has it can review."""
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
    server = create_server(
        application(desk, token, port),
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
        # The last submit is answered first. Then the loop closes its own sockets, and so ends.
        server.task_dispatcher.shutdown(timeout=_GRACE_SECONDS)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(_GRACE_SECONDS)


def application(desk: Desk, token: str, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    guard(app, token, port)
    routes = Blueprint("review", __name__, url_prefix=f"/{token}")

    @routes.get("/")
    @routes.get("/<any('review.js', 'review.css'):name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_FILES[name])

    @routes.get("/status")
    def status() -> Response:
        return _status(desk, request.args.get("batch"), request.args.get("number", 0, type=int))

    @routes.get("/<key>/<int:number>")
    def document(key: str, number: int) -> Response:
        columns = desk.require_open(key).columns
        one = desk.document(key, number)
        shown = displayed(one, columns)
        return _json(
            id=one.id,
            kind=one.kind,
            size=len(one.content),
            headers=list(shown.headers.items()),  # JavaScript would reorder numeric keys
            body=shown.body,
            attachments=[attachment._asdict() for attachment in shown.attachments],
            notices=[detail for _, detail in shown.notices],
            answer=desk.answer(key, number),
        )

    @routes.get("/<key>/<int:number>/original")
    def original(key: str, number: int) -> Response:
        desk.require_open(key)
        # Neither the name nor the suffix is the producer's, so a double click runs nothing.
        return Response(
            desk.document(key, number).content,
            mimetype="application/octet-stream",
            headers={"Content-Disposition": f'attachment; filename="document-{number}.bin"'},
        )

    @routes.post("/<key>/<int:number>")
    def save(key: str, number: int) -> Response:
        try:
            change = msgspec.json.decode(request.get_data(), type=Change)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise BadInput(f"this is no decision: {error}") from None
        desk.save(key, {number: change})
        return _status(desk, key, number)

    @routes.post("/<key>/submit")
    def submit(key: str) -> Response:
        desk.submit(key)
        return _json()

    app.register_blueprint(routes)
    app.register_error_handler(BadInput, lambda error: (_json(error=str(error)), 400))
    app.register_error_handler(StorageFailure, lambda error: (_json(error=str(error)), 507))
    return app


def _status(desk: Desk, key: str | None, number: int) -> Response:
    """`key` and `number` say what the page shows, which an import may have decided since."""
    if (batch := desk.open_batch()) is None:
        return _json(batch=None)
    showing = batch.key == key and 1 <= number <= batch.total
    return _json(
        batch=batch,
        standing=desk.standing,
        decided=desk.decided(batch),
        undecided=desk.next_undecided(batch, number if showing else 0),
        answer=desk.answer(batch.key, number) if showing else None,
    )


def _json(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")


def guard(app: Flask, token: str, port: int) -> None:
    """Who may reach the page, and what a browser may do with it.

    The token leads the path. A cookie would also go to every other port of this host.
    """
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


def _refusal(text: str) -> Response:
    return Response(text, 403, mimetype="text/plain")
