import socket
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from launch.review.server import application, serving
from protocol.errors import BadInput
from protocol.sealing import Document

OWN = {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}


@pytest.fixture
def client(desk, ask):
    """It calls the application directly, with no socket."""
    ask("review", [Document("../a.html", b"<script>1</script>", "html")])
    return application(desk, "token", 8000).test_client()


@pytest.mark.parametrize(
    ("token", "headers"),
    [
        ("wrong", OWN),
        ("tokén", OWN),
        ("token", OWN | {"Host": "other.invalid:8000", "Origin": "http://other.invalid:8000"}),
        ("token", OWN | {"Origin": "http://127.0.0.1:8001"}),
        ("token", OWN | {"Origin": "null"}),
    ],
)
def test_strangers_are_refused(desk, client, token, headers):
    path = f"/{token}/{desk.open_batch().key}/1"
    assert client.get(path, headers=headers).status_code == 403
    assert client.post(path, headers=headers, json={"responsive": True}).status_code == 403
    assert desk.pending().decided == 0


def test_a_save_needs_an_origin_and_a_decision(desk, client):
    path = f"/token/{desk.open_batch().key}/1"
    assert client.post(path, headers={"Host": OWN["Host"]}, json={}).status_code == 403
    for body in (b"", b"\xff", b'{"responsive": 1}', b'{"other": true}'):
        assert client.post(path, headers=OWN, data=body).status_code == 400
    assert client.get(path + "0" * 30, headers=OWN).status_code == 400
    assert client.post(path, headers=OWN, json={"responsive": True}).json["decided"] == 1


def test_every_reply_is_restricted(desk, client):
    for path in ("/", "/token/", "/token/absent", f"/token/{desk.open_batch().key}/1/0/original"):
        with client.get(path, headers=OWN) as reply:
            headers = reply.headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"] == "attachment; filename=a.html"


def test_a_busy_port_is_refused_and_a_port_is_given_back(desk):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(BadInput, match=f"port {port}"), serving(desk, port):
            pass
    for _ in range(2):
        with serving(desk, port) as url, urlopen(url) as reply:
            assert urlsplit(url).netloc == f"127.0.0.1:{port}"
            assert reply.status == 200
