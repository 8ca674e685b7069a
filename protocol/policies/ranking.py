"""Rankers, which pick the documents most like the responsive ones. No guarantee rests on one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mpc.ring import Ring
from protocol.bounds.ranking import ColumnStatistics, score_bits, weights
from protocol.messaging.messages import Rows
from protocol.solving.exact_nnls import solved
from protocol.trent.interface import Trent

RESPONSIVE = "features of responsive rows"


class Ranker(Protocol):
    """What a policy that bounds recall asks for before each ranking."""

    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        """Public weights that score the rows, and how many bits a score's size needs.

        `rows` is the same in every call of a matter. The `positives` have been disclosed, and
        `request` has the features of the request's text, if there is one.
        """
        ...


@dataclass(frozen=True)
class AgainstStatistics:
    """The usual ranker. It opens only the positives, and sets them against the whole collection."""

    statistics: ColumnStatistics
    """Of the collection's columns, as the producer states them."""

    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        examples = trent.open_features(trent.unguarded(positives), RESPONSIVE)
        examples = examples if request is None else np.vstack([examples, request])
        found = weights(examples, self.statistics, solved)
        return found, score_bits(found)
