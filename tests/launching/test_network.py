"""Roles as threads, over TLS on loopback."""

import contextlib
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from launch.net.channel import Frame, FrameKind
from launch.net.network import Network
from launch.net.roster import Member, Roster, new_identity
from protocol.errors import LinkLost, PeerFault, Refused, Undecided

ONE, TWO, CLIENT, COURT = "party 1", "party 2", "producer", "court"


class Matter:
    def __init__(self, sockets, *roles, deadline=30):
        self.identities = {role: new_identity(role) for role in roles}
        self.listeners = {
            role: sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
            for role in roles
            if role in (ONE, TWO)
        }
        self.addresses = {role: listener.getsockname() for role, listener in self.listeners.items()}
        members = (
            Member(role, self.identities[role].certificate, self.addresses.get(role))
            for role in roles
        )
        self.roster = Roster(tuple(members), deadline)

    def play(self, moves):
        """What each role's move returned, or raised."""

        def play(role):
            listener = self.listeners.get(role)
            with Network(role, self.identities[role], self.roster, listener) as network:
                return moves[role](network)

        with ThreadPoolExecutor(len(moves)) as pool:
            futures = {role: pool.submit(play, role) for role in moves}
        return {role: future.exception() or future.result() for role, future in futures.items()}


@pytest.fixture
def sockets():
    with contextlib.ExitStack() as stack:
        yield stack


GREETING = {
    ONE: lambda network: bytes(network.receive(CLIENT)),
    CLIENT: lambda network: network.send(ONE, b"hello"),
}


def test_another_release_is_refused_and_not_blamed(sockets, monkeypatch):
    versions = iter(range(10, 20))
    usual = ssl.SSLContext.set_alpn_protocols
    monkeypatch.setattr(
        ssl.SSLContext, "set_alpn_protocols", lambda self, _: usual(self, [str(next(versions))])
    )
    for ended in Matter(sockets, ONE, CLIENT).play(GREETING).values():
        assert isinstance(ended, Refused)
        assert "another release" in ended.reason


def test_parties_swap_more_than_the_sockets_hold(sockets):
    words = np.arange(1 << 21)

    def swap(network):
        other = 1 - network.rank
        return network.exchange({other: words + network.rank}, {other: len(words)})[other]

    heard = Matter(sockets, ONE, TWO).play({ONE: swap, TWO: swap})
    assert np.array_equal(heard[ONE], words + 1)
    assert np.array_equal(heard[TWO], words)


def test_a_caller_with_the_wrong_certificate_is_refused(sockets):
    matter = Matter(sockets, ONE, CLIENT, deadline=1)
    matter.identities[CLIENT] = new_identity(CLIENT)
    assert "producer is at fault: did not connect" in str(matter.play(GREETING)[ONE])


def test_a_listener_with_the_wrong_certificate_is_refused(sockets):
    matter = Matter(sockets, ONE, CLIENT, deadline=4)
    matter.identities[ONE] = new_identity(ONE)
    ended = matter.play(GREETING)
    assert "party 1 is at fault: failed the TLS handshake" in str(ended[CLIENT])
    assert isinstance(ended[ONE], PeerFault)


def test_strangers_do_not_disturb_a_listener(sockets):
    matter = Matter(sockets, ONE, CLIENT)
    silent, rude, brief = (
        sockets.enter_context(socket.create_connection(matter.addresses[ONE])) for _ in range(3)
    )
    rude.sendall(b"GET / HTTP/1.1\r\n\r\n")
    brief.close()
    assert matter.play(GREETING) == {ONE: b"hello", CLIENT: None}
    assert silent.recv(1) == b""


def test_bytes_are_counted_as_the_socket_takes_them(sockets, monkeypatch):
    wire, send = [], socket.socket.send

    def tapped(self, data):
        sent = send(self, data)
        wire.append(bytes(data[:sent]))
        return sent

    monkeypatch.setattr(socket.socket, "send", tapped)
    secret = b"privileged" * 100_000
    ended = Matter(sockets, ONE, CLIENT).play(
        {
            ONE: lambda network: (network.receive(CLIENT), network)[1],
            CLIENT: lambda network: (network.send(ONE, secret), network)[1],
        }
    )
    assert sum(network.bytes_sent for network in ended.values()) == sum(map(len, wire))
    assert len(secret) < ended[CLIENT].bytes_sent < 1.01 * len(secret)
    assert b"privileged" not in b"".join(wire)
    assert ended[ONE].rounds == 1


def test_hard_work_is_not_a_stall(sockets):
    def slow(network):
        time.sleep(4.5)
        network.send(ONE, b"hello")

    assert Matter(sockets, ONE, CLIENT, deadline=4).play(GREETING | {CLIENT: slow})[ONE] == b"hello"


def test_a_crash_is_named_without_its_text(sockets):
    def crash(network):
        raise ValueError("privileged")

    fault = Matter(sockets, ONE, CLIENT).play(GREETING | {CLIENT: crash})[ONE]
    assert fault.role == CLIENT
    assert "privileged" not in str(fault)


@pytest.mark.parametrize(
    "cause",
    [LinkLost(COURT, "died"), PeerFault(COURT, "cheated"), Refused(COURT, "no"), Undecided("thin")],
    ids=lambda cause: type(cause).__name__,
)
def test_a_client_who_repeats_a_party_is_not_blamed_for_arriving_first(sockets, cause):
    def repeat(network):
        raise type(cause)(COURT, cause.reason, TWO) if isinstance(cause, PeerFault) else cause

    def witness(network):
        time.sleep(0.3)
        raise cause

    def wait(network):
        network.receive(TWO)

    moves = {ONE: wait, TWO: witness, CLIENT: repeat, COURT: wait}
    heard = Matter(sockets, *moves).play(moves)[ONE]
    assert type(heard) is type(cause)
    assert str(heard).removesuffix(" (reported by party 2)") == str(cause)


@pytest.mark.parametrize("messenger", [CLIENT, "requester"])
def test_the_cause_is_heard_behind_shares_that_a_busy_party_has_not_read(sockets, messenger):
    def repeat(network):
        raise PeerFault(COURT, "cheated", TWO)

    def witness(network):
        shares = Frame(FrameKind.SHARES, 1, memoryview(bytes(32 << 20)))
        with network._transport._lock:
            network._transport._links[ONE].channel.queue(shares)
        raise PeerFault(COURT, "cheated")

    def compute(network):
        while True:
            time.sleep(0.05)
            network.check()

    moves = {
        ONE: compute,
        TWO: witness,
        messenger: repeat,
        COURT: lambda network: network.receive(ONE),
    }
    heard = Matter(sockets, *moves).play(moves)[ONE]
    assert (type(heard), heard.role, heard.witness) == (PeerFault, COURT, TWO)


def test_a_client_who_cites_a_silent_party_is_blamed(sockets, monkeypatch):
    monkeypatch.setattr("launch.net.blame._HEARSAY_SECONDS", 0.3)

    def lie(network):
        raise PeerFault(COURT, "cheated", TWO)

    def wait(network):
        network.receive(CLIENT)

    moves = {ONE: wait, TWO: wait, CLIENT: lie, COURT: lambda network: network.receive(ONE)}
    ended = Matter(sockets, *moves).play(moves)
    assert {ended[role].role for role in (ONE, TWO, COURT)} == {CLIENT}
