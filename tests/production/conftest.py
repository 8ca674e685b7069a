"""Finished matters, built by hand so that each test takes milliseconds.

Their verdicts lack the grounds for a recount, as those of record format 1 did. `test_recount.py`
and `test_evidence.py` have whole records.
"""

import hashlib
import secrets
from dataclasses import dataclass
from email.message import EmailMessage
from pathlib import Path

import msgspec
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from productions import EarlierRecorder

from launch.engine import Cost
from launch.net.roster import Member, Roster, new_identity
from launch.production.writing import write_production
from launch.result import Delivery, Result
from launch.session.matter_file import Agreement, Matter
from protocol import roles
from protocol.features.corpus import text_corpus
from protocol.features.encoding import ColumnEncoding
from protocol.features.featuriser import digest
from protocol.features.table import TableFeaturiser
from protocol.messaging import record
from protocol.messaging.memory import Transient
from protocol.messaging.messages import Decision
from protocol.messaging.privilege import LogEntry, Logged
from protocol.policies.strict import Strict
from protocol.sealing import Document, seal

ROWS = [5, 2, 7]
DECISIONS = {5: (True, True, True), 2: (False, True, False)}


@dataclass(frozen=True)
class Made:
    folder: Path
    result: Result
    key: Ed25519PrivateKey | None


def mail():
    message = EmailMessage()
    message["From"], message["To"] = "ann@example.com", "bob@example.com"
    message["Cc"], message["Bcc"] = "cy@example.com", "di@example.com"
    message["Date"], message["Message-ID"] = "Mon, 05 Jan 2015 10:00:00 +0000", "<1@example.com>"
    message["Subject"] = "=Verð á þorski þ"
    message.set_content("The price of cod.")
    message.add_attachment("Nine a kilo.", filename="prices.txt")
    documents = [
        Document("../../mail", message.as_bytes(), "message"),
        Document("þ\nnote\x14®", b"The price of lunch.", "text"),
        Document("scan", b"\0\xff", "other"),
    ]
    texts = ["price of cod", "price of lunch", "cod lunch"]
    return documents, text_corpus(documents, texts, 2, None, None, []).featuriser


def table():
    values = {"a": [1, 2.5], "b": [3, 4], "c": [5, 6]}
    documents = [Document(id_, np.array(row, "<f8").tobytes()) for id_, row in values.items()]
    return documents, TableFeaturiser(
        ("x", "y"), (ColumnEncoding(0.0, 1.0), ColumnEncoding(0.0, 1.0))
    )


def signed_record(matter, keys, deliveries):
    hashes = sorted(
        (delivery.row, hashlib.sha256(seal(delivery.document, delivery.key)).digest())
        for delivery in deliveries
    )
    recorders = [EarlierRecorder(matter.digest, key, Transient()) for key in keys]
    for recorder in recorders:
        recorder.add("disclosure", rows=[delivery.row for delivery in deliveries])
        recorder.add("review", decisions=[[row, *said] for row, said in DECISIONS.items()])
        recorder.add(
            "verdict",
            matter=matter.digest,
            deposit="ab" * 32,
            documents=9,
            outcome="verified",
            disclosed=len(hashes),
            disclosed_digest=record.disclosed_digest(hashes),
            privileged=[4],
        )
    return record.Record(
        record.FORMAT, recorders[0].steps, [party.signatures for party in recorders]
    )


def make(folder, kind="mail", *, rehearsal=False, days=7, empty=False):
    documents, featuriser = {"mail": mail, "table": table}[kind]()
    parties = roles.committee(3)
    identities = {role: new_identity(role, days) for role in (*parties, *roles.CLIENTS)}
    members = tuple(
        Member(role, identity.certificate, ("127.0.0.1", 7001 + at) if role in parties else None)
        for at, (role, identity) in enumerate(identities.items())
    )
    agreement = Agreement(secrets.token_hex(16), Strict(), "Cod", digest(featuriser), rehearsal)
    # Of a format whose record needs no statements.
    matter = msgspec.structs.replace(Matter.of(agreement, Roster(members)), format=3)
    decisions = {row: Decision(row, *said) for row, said in DECISIONS.items()}
    deliveries = [
        Delivery(document, decisions.get(row), row, secrets.token_bytes(32))
        for row, document in zip(ROWS, documents, strict=True)
        if not empty
    ]
    result = Result(
        outcome="verified",
        documents=9,
        disclosed=[delivery.document.id for delivery in deliveries],
        disputed=[documents[1].id],
        overturned=[],
        uncertified=0,
        unneeded=0,
        textless=0,
        textless_withheld=0,
        partly_read=0,
        audit=None,
        cost=Cost(1.0, 1, 1),
        featuriser=featuriser,
        deliveries=deliveries,
        openings=[],
        privilege_log=[Logged(4, True, True, LogEntry("Monday", "ann", "counsel", "", "Advice"))],
        matter=matter,
        record=signed_record(matter, [identities[party].key for party in parties], deliveries),
    )
    key = None if rehearsal else identities[roles.REQUESTER].key
    write_production(result, folder, key=key)
    return Made(folder, result, key)


@pytest.fixture
def produce(tmp_path):
    return lambda *kind, name="out", **options: make(tmp_path / name, *kind, **options)


@pytest.fixture
def made(produce):
    return produce()


@pytest.fixture(scope="session")
def untouched(tmp_path_factory):
    """One production for all the tests that do not change it."""
    return make(tmp_path_factory.mktemp("untouched") / "out")
