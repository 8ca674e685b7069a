"""The producer's private preview of a matter. Nothing here leaves her process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import nnls

from launch.reporting.summary import aligned, some
from mpc import budget
from mpc.ring import Ring
from plaintext_ref.audit import top_negatives
from protocol.errors import BadInput, Undecided
from protocol.features.corpus import UNLABELLED, Corpus
from protocol.features.text import FromText
from protocol.policies import Terms
from protocol.policies.audit import Audit
from protocol.policies.strict import undisputed_disclosure
from protocol.progress import Progress, silent, tracked
from protocol.solving.misfits import in_the_way

STRICT_IS_WORTH = 0.25
"""The strict policy is recommended while it shows at most this fraction of the negatives."""

_PROBES = 100
_BYTES_A_CHECK = 600
_BYTES_A_RANKED_ROW = 55_000


@dataclass(frozen=True)
class Width:
    """The outlook with only the leading features. Sizes on the wire are estimates."""

    dimensions: int
    in_the_way: int
    strict_negatives: int
    """Estimated from a sample of them, except at the full width."""
    strict_megabytes: float
    audit_megabytes: float


@dataclass(frozen=True)
class Plan:
    """Documents are given by position. It supposes that the requester agrees with her labels."""

    recommended: Literal["strict", "recall"]
    reason: str
    separable: bool
    in_the_way: list[int]
    """Without these, the labels are separable. There may be a smaller such set."""
    strict: list[int] | None
    """None if the strict policy cannot be run."""
    audit: list[int]
    """Before the random sample."""
    audit_sample: int
    widths: list[Width]


def plan(
    corpus: Corpus, ranked: Corpus, labels: np.ndarray, audit: Audit, progress: Progress = silent
) -> Plan:
    """`corpus` has the features of a proof, and `ranked` those of the audit's ranking."""
    features, positive = corpus.features, labels == 1
    with_text = corpus.with_text
    known = with_text[labels[with_text] != UNLABELLED]
    rule, request = corpus.featuriser, ranked.row_of(audit.request) if audit.request else None
    claimed = set(np.flatnonzero(positive).tolist())
    rankable = ranked.with_text
    examples = np.flatnonzero(positive[rankable])
    depth = audit.places(len(rankable) - len(examples))
    top = top_negatives(ranked.features[rankable], examples, depth, request)
    audited = sorted(claimed.union(rankable[sorted(top)].tolist()))

    misfits = in_the_way(features[known], positive[known])
    strict: list[int] | None = None
    reason = "No hyperplane separates the labels, so the strict policy would stop."
    if len(known) < len(with_text) or not len(known):
        reason = "The strict policy needs documents with text, and a label for each."
    elif not len(misfits):
        try:
            strict = undisputed_disclosure(corpus, positive, progress)
        except (BadInput, Undecided) as error:
            reason = f"The strict policy would stop: {error}."
    negatives = len(labels) - len(claimed)
    shown = negatives if strict is None else len(strict) - len(claimed)
    worthwhile = strict is not None and shown <= STRICT_IS_WORTH * negatives
    if strict is not None:
        price = "a fair price for" if worthwhile else "too many to be worth"
        reason = f"The strict policy shows {shown:,} of {negatives:,} others, {price} its proof."

    full, widths = features.shape[1], []
    narrower = [d for d in (8, 16, 32, 64, 128, 256) if d < full and isinstance(rule, FromText)]
    for width in tracked(narrower, "Trying fewer dimensions", progress):
        rows = features[known, :width]
        blocking = len(in_the_way(rows, positive[known]))
        critical = negatives if blocking else _estimate_critical(rows, positive[known])
        widths.append(_width(width, blocking, critical, len(labels), negatives))
    widths.append(_width(full, len(misfits), shown, len(labels), negatives))
    return Plan(
        "strict" if worthwhile else "recall",
        reason,
        not len(misfits),
        known[misfits].tolist(),
        strict,
        audited,
        min(audit.sample, len(labels) - len(audited)),
        widths,
    )


def summary(
    found: Plan, ids: list[str], claimed: int, recall: str = "", outlooks: Sequence[str] = ()
) -> str:
    """`recall` and `outlooks` are that policy's forecast, in words and as the lines of a table."""
    misfits = some([ids[at] for at in found.in_the_way], 8)
    lines = {
        "Documents": f"{len(ids):,}, of which you call {claimed:,} responsive",
        **({"Recall": recall} if recall else {}),
        "Separable": "yes"
        if found.separable
        else f"no; {len(found.in_the_way):,} labels stand in the way: {misfits}. Check them, but "
        "do not drop or change a true label: that would void the proof.",
        "Strict": "cannot be run"
        if found.strict is None
        else f"discloses {len(found.strict) - claimed:,} others",
        "Audit": f"discloses {len(found.audit) - claimed:,} others by ranking, and "
        f"{found.audit_sample:,} at random. It aims at no recall, and may prove little.",
        "Recommended": f"--policy {found.recommended}. {found.reason}",
    }
    table = ["Dimensions  In the way  Strict shows  Strict MB  Audit MB"] + [
        f"{one.dimensions:>10,}{one.in_the_way:>12,}"
        f"{'stops' if one.in_the_way else format(one.strict_negatives, ','):>14}"
        f"{one.strict_megabytes:>11,.0f}{one.audit_megabytes:>10,.0f}"
        for one in found.widths
    ]
    note = (
        '"In the way" counts labels that no hyperplane fits. Sizes are estimates.\n'
        "Strict and audit suppose that no label is overturned."
    )
    return "\n".join(
        [
            aligned(lines),
            "",
            *outlooks,
            *[""] * bool(outlooks),
            *table,
            "",
            note,
            "--out FILE lists every document.",
        ]
    )


def foresee(
    corpus: Corpus, labels: np.ndarray, terms: Terms, progress: Progress
) -> tuple[str, bool]:
    """What a deposit under these terms would disclose, and whether that is everything."""
    outlook, everything = terms.forecast(corpus, labels, progress)
    if terms.cap is not None and terms.cap < len(labels):
        outlook += f" The matter stops before more than {terms.cap:,} are disclosed."
        everything = False
    if len(corpus.privileged):
        outlook += (
            f" Any of the {len(corpus.privileged):,} marked as privileged goes to the court first."
        )
    return outlook, everything


def _estimate_critical(features: Ring, positive: np.ndarray) -> int:
    if not len(features):
        return 0
    rays = np.unique(budget.rays(features, positive), axis=0) / budget.FEATURE_LIMIT
    negatives = np.random.default_rng(0).permutation(np.flatnonzero(rays[:, -1] > 0))
    outside = [
        nnls(np.delete(rays, row, 0).T, rays[row], maxiter=100 * rays.shape[1])[1] > 1e-9
        for row in negatives[: _PROBES if len(rays) > 1 else 0]
    ]
    return round(float(np.mean(outside)) * len(negatives)) if outside else len(negatives)


def _width(dimensions: int, misfits: int, shown: int, documents: int, negatives: int) -> Width:
    deposit = documents * dimensions * _BYTES_A_CHECK
    proofs = (negatives - shown) * (1.3 * shown + 2 * dimensions) * _BYTES_A_CHECK
    audit = 0.1 * deposit + documents * _BYTES_A_RANKED_ROW
    return Width(dimensions, misfits, shown, (deposit + proofs) / 1e6, audit / 1e6)
