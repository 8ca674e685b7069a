"""People and rankers of a researcher's own. They stay in the launcher, and the roles ask them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mpc.budget import FEATURE_LIMIT
from mpc.ring import Ring
from protocol.clients.reader import Trainer
from protocol.errors import BadInput
from protocol.features.arrays import UNLABELLED, checked_partial_labels
from protocol.messaging.messages import Rows
from protocol.policies.ranking import RESPONSIVE
from protocol.trent.interface import Trent

Labelling = Callable[[list[str], list[bool | None]], Iterable[object]]
"""From a batch's ids and true labels, to the labels that a person gives: 1, 0 or None."""

_LARGEST_WEIGHT = 1 << 10


@dataclass(frozen=True)
class Strategies:
    """By default everyone labels truthfully, and the policy ranks in its own way."""

    producer: Labelling | None = None
    """For the blanks that the producer reviews under the recall policy. It starts from `labels`."""
    requester: Labelling | None = None
    court: Labelling | None = None
    ranker: Callable[[Ring], ArrayLike] | None = None
    """From the encoded rows that are known to be responsive, to a weight for each feature."""

    def labels(self, role: str, ids: list[str], truth: list[bool | None]) -> list[bool | None]:
        """What that role says of a batch. Raises BadInput if its strategy gives unusable labels."""
        if not (strategy := getattr(self, role.split()[0])):
            return truth
        given = checked_partial_labels([*strategy(ids, truth)], len(ids), f"the {role}'s labels")
        return [None if label == UNLABELLED else bool(label) for label in given]

    def trainer(self) -> Trainer:
        """The ranker, with integer weights. Every party gets the same, even from a random one."""
        answered: dict[bytes, Ring] = {}

        def weigh(positives: Ring, _: np.ndarray) -> Ring:
            assert self.ranker
            if (key := positives.tobytes()) not in answered:
                weights = np.asarray(self.ranker(positives), float)
                if weights.shape != positives.shape[1:] or not np.isfinite(weights).all():
                    raise BadInput(f"the ranker must give {positives.shape[1]} finite weights")
                scaled = weights / (np.abs(weights).max() or 1) * _LARGEST_WEIGHT
                answered[key] = np.rint(scaled).astype(np.int64)
            return answered[key]

        return weigh


TRUTHFUL = Strategies()


@dataclass(frozen=True)
class AskingRanker:
    """A party's end of a ranker in the launcher. It opens only the positives' features."""

    ask: Trainer

    def weigh(
        self, trent: Trent, rows: Rows, positives: Rows, request: Ring | None
    ) -> tuple[Ring, int]:
        """The weights from the launcher, and how many bits a score can then have."""
        examples = trent.open_features(trent.unguarded(positives), RESPONSIVE)
        examples = examples if request is None else np.vstack([examples, request])
        weights = self.ask(examples, np.ones(len(examples), bool))
        assert weights is not None
        return weights, max(1, int(np.abs(weights).sum()) * FEATURE_LIMIT).bit_length()
