# ruff: noqa: F811
import socketserver
import struct
import threading
from email.message import EmailMessage

import pytest
from browser import page, press  # noqa: F401
from playwright.sync_api import expect

from launch.review.desk import Answer, Change
from launch.review.server import serving
from protocol.sealing import Document


@pytest.fixture
def tracker():
    """Stands for the sender's server, and notes even a bare connection."""
    visits = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *visit: visits.append(visit)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", visits
        server.shutdown()


def hostile(address):
    markup = (
        f"<script>window.ran=1;fetch('{address}/a')</script><script src='{address}/b'></script>"
        f"<img src='{address}/c' onerror='window.ran=1'><iframe src='{address}/d'></iframe>"
        f"<link rel=stylesheet href='{address}/e'><svg onload='window.ran=1'></svg>"
    )
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@example.invalid", markup
    mail.set_content(f"<p>The levers crack.</p>{markup}", subtype="html")
    mail.add_attachment(markup, filename="<img src=x onerror=window.ran=1>.txt")
    return [Document(markup, mail.as_bytes(), "message"), Document("2", markup.encode(), "text")]


def test_hostile_mail_is_reviewed_by_keyboard_and_stays_inert(desk, ask, page, tracker):
    address, visits = tracker
    documents = [*hostile(address), Document("2", struct.pack("<d", 41.5))]
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with serving(desk) as url:
        page.goto(url)
        expect(page.get_by_text("Nothing to review now")).to_be_visible()
        ask("dispute", documents, columns=["age"])
        press(page, "s", "y", "p")
        expect(page.locator("#body")).to_contain_text("The levers crack.")
        for part in ("#id", "#subject", "#attachments pre"):
            expect(page.locator(part)).to_contain_text("<script>")
        expect(page.locator("article :is(img, script, iframe, link, svg)")).to_have_count(0)
        press(page, "n", "u")
        assert desk.pending().decided == 0
        press(page, "t", *"run", "Escape", "r")
        expect(page.locator("#body")).to_contain_text("<script>")
        assert page.evaluate("window.ran") is None
        page.reload()
        press(page, "ArrowLeft")
        expect(page.locator("#note")).to_have_value("run")
        press(page, "ArrowRight", "n")
        expect(page.locator("#headers")).to_have_text("age41.5")
        press(page, "r", "s", "Escape")
        assert desk.pending() == ("dispute", 3, 3)
        press(page, "s", "y")
        expect(page.get_by_text("Your batch was submitted")).to_be_visible()
        assert page.evaluate("window.ran") is None
    assert ask("dispute", documents) == [Answer(True, None, "run"), Answer(False), Answer(True)]
    assert {one.startswith(url) for one in requests} == {True}
    assert visits == errors == []


def test_privilege_and_a_failed_save(state, desk, ask, page):
    documents = [Document(name, b"Advice.", "text") for name in "ab"]
    ask("privilege", documents)
    with serving(desk) as url:
        page.goto(url)
        expect(page.locator("#readers")).to_contain_text("privilege log")
        state.execute("PRAGMA query_only = ON")
        press(page, "r")
        expect(page.locator("#failure")).to_contain_text("Not saved")
        expect(page.locator("#responsive")).to_have_attribute("aria-pressed", "false")
        press(page, "t", "x", "Escape", "ArrowRight")
        expect(page.locator("#position")).to_have_text("Document 1 of 2")
        state.execute("PRAGMA query_only = OFF")
        press(page, "r", "p", "d")
        expect(page.locator("#failure")).to_be_hidden()
        desk.save(desk.open_batch().key, {2: Change(False)})  # as an import does
        expect(page.locator("#progress")).to_have_text("2 of 2 decided")
        press(page, "s", "y")
    assert ask("privilege", documents) == [Answer(True, True, "x"), Answer(False, False)]
    expect(page.locator("#offline")).to_contain_text("has ended")
