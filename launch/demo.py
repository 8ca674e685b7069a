"""The demo's matters: on scikit-learn's Wisconsin breast-cancer records, and on a mailbox."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer

from launch import api
from launch.engine import Parties
from launch.policy import RecallPolicy
from launch.result import Result
from mpc.budget import rays
from protocol.errors import DisclosureError, PeerFault
from protocol.features.encoding import encode, fit_encoding
from protocol.progress import Progress
from protocol.solving.cone import find_axis

Play = Callable[[api.Engine, Progress], tuple[Result, set[str]]]
"""Gives the result, and the ids that are truly responsive."""

_HIDDEN = 20


def _breast_cancer(hidden: int, engine: api.Engine, progress: Progress) -> tuple[Result, set[str]]:
    records = load_breast_cancer()
    malignant = records.target == 0
    claimed = malignant.copy()
    if hidden:
        claimed[_least_typical(records.data, malignant)[:hidden]] = False
    result = api.run(
        records.data,
        claimed,
        truth=malignant,
        columns=records.feature_names,
        engine=engine,
        progress=progress,
    )
    return result, {str(row + 1) for row in np.flatnonzero(malignant)}


def _least_typical(values: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The positives from the boundary outwards. Hiding the first keeps the labels separable."""
    signed = rays(encode(values, fit_encoding(values)), positive)
    rows = np.flatnonzero(positive)
    axis = find_axis(signed)
    assert axis is not None
    return rows[np.argsort(signed[rows] @ axis)]


def _mailbox(engine: api.Engine, progress: Progress) -> tuple[Result, set[str]]:
    from protocol.documents.collection import load_collection
    from protocol.documents.labels import read_labels

    folder = Path(__file__).parent / "mailbox"
    mail = load_collection(folder / "mailbox.mbox")
    labels, truth = (
        read_labels(mail, column, file=folder / "labels.csv").tolist()
        for column in ("label", "truth")
    )
    result = api.run_documents(
        mail.documents,
        labels,
        truth=truth,
        policy=RecallPolicy(request=(folder / "request.txt").read_text()),
        engine=engine,
        progress=progress,
    )
    return result, {document.id for document in compress(mail.documents, truth)}


MATTERS: dict[str, tuple[str, Play]] = {
    "honest": (
        "An honest producer. The request is for every record of a malignant tumour.",
        partial(_breast_cancer, 0),
    ),
    "hiding": (
        f"A producer who hides the {_HIDDEN} malignant records that look most like benign ones.",
        partial(_breast_cancer, _HIDDEN),
    ),
    "mailbox": (
        "An audit of a synthetic, model-labelled mailbox. The request is for mail about cracked\n"
        "brake levers, and the producer hides four such messages. The sides agree on 80% recall.",
        _mailbox,
    ),
}


CHEATING = "The first matter again, but party 2 cheats: it flips one bit of one message."


def cheating_party(engine: api.Engine, progress: Progress) -> str:
    """Play that matter, and say how it ends. Raises DisclosureError if the cheat goes uncaught."""
    committee = Parties() if engine == "mpc" else engine
    if not isinstance(committee, Parties) or committee.security != "active":
        return "Not run: only three parties with active security would catch it."
    try:
        _breast_cancer(0, replace(committee, deviate=(2, 10)), progress)
    except PeerFault as fault:
        return f"Caught, and the matter stopped: {fault}."
    raise DisclosureError("party 2 cheated, and was not caught")
