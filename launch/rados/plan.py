"""All that is public about a pooling, and what the receiver makes of its result."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from launch.engine import Cost
from launch.rados.recipe import Recipe
from launch.rados.stored import Class, Model, Privacy, RadoSet
from mpc.ring import Floats, Ring
from protocol.errors import BadInput
from protocol.rados import boosting
from protocol.rados.boosting import WeakLearner
from protocol.rados.newton import Newton
from protocol.rados.terms import BY_MOMENTS, GRID, Mechanism, Pooling, Scaling

MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class PoolingPlan:
    """All that is public about a pooling."""

    terms: Pooling
    scaling: Scaling
    privacy: Privacy
    classes: tuple[Class, Class] = False, True
    rounds: int | None = None
    """Of boosting, or of Newton's method. None if the result is rados."""

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        rows: list[int],
        values: Floats,
        rounds: int | None,
        temper: bool = True,
    ) -> Self:
        """The plan for owners with so many `rows`: of a model, or of rados if `rounds` is None.

        With bounds and no sensitive column, only the width of the pooled `values` counts. Raises
        BadInput if the recipe cannot make that.
        """
        recipe = recipe.making("model" if rounds else "rados")
        if rounds is None and recipe.mechanism == "noisy-newton":
            raise BadInput("noisy-newton makes a model and no rados, so use `train`")
        on_shares = 0 if recipe.mechanism in BY_MOMENTS else rounds or 0
        terms, privacy = recipe.terms(rows, scaling := recipe.scaling(values), on_shares)
        if temper and on_shares:
            terms = tempering(terms)
        return cls(terms, scaling, privacy, rounds=rounds)

    def rados(self, result: Ring, cost: Cost | None, seed: int | None = None) -> RadoSet:
        """The rados in what the receiver got. `seed` fixes synthetic ones."""
        terms, rados = self.terms, result / GRID
        if terms.mechanism == "noisy-moments":  # only post-processing, so any generator will do
            random, examples = np.random.default_rng(seed), sum(terms.rows)
            rados = boosting.synthetic_rados(
                result, terms.dimensions, examples, terms.multiplier, terms.count, random
            )
        return RadoSet(rados.tolist(), privacy=self.privacy, cost=cost, **self._about)

    def model(self, result: Ring, cost: Cost | None, seed: int | None = None) -> Model:
        """The model that follows from what the receiver got. `seed` fixes synthetic rados."""
        assert self.rounds
        if self.terms.mechanism == "noisy-moments":
            return replace(boosted(self.rados(result, cost, seed), self.rounds), cost=cost)
        if self.terms.steps:
            newton = Newton(self.terms)
            for released in result:
                newton.advance(released)
            theta = newton.theta
        else:
            theta = np.ldexp(result[0].astype(float), result[1]) * GRID
        privacy = _of_a_model(self.privacy)
        return Model(theta.tolist(), self.rounds, privacy=privacy, cost=cost, **self._about)

    @property
    def _about(self) -> dict[str, Any]:
        return {"scaling": self.scaling, "examples": sum(self.terms.rows), "classes": self.classes}


def tempering(terms: Pooling) -> Pooling:
    """The same terms, but that the committee tempers the rados before it boosts."""
    return replace(terms, tempered=True, doubt=boosting.doubt_for(terms.count))


def boosted(
    made: RadoSet, rounds: int, temper: bool = True, weak_learner: WeakLearner | None = None
) -> Model:
    """The model of rados at hand, boosted in the clear. Synthetic rados are tempered already."""
    rados, doubt = np.array(made.rados), 0.0
    if temper and made.privacy.mechanism != "noisy-moments":
        rados, doubt = boosting.tempered(rados, made.examples), boosting.doubt_for(len(rados))
    theta = boosting.radoboost(rados, rounds, doubt, weak_learner).tolist()
    return Model(
        theta,
        rounds,
        privacy=_of_a_model(made.privacy),
        scaling=made.scaling,
        examples=made.examples,
        classes=made.classes,
    )


def rounds_for(mechanism: Mechanism | None, rounds: int | None, steps: int = 0) -> int:
    """The rounds of boosting, or the steps of noisy Newton. Raises BadInput if they do not fit."""
    if mechanism == "noisy-newton":
        if rounds is not None:
            raise BadInput("noisy-newton does no boosting: it takes steps, and no rounds")
        return steps
    usual = 1000 if mechanism == "noisy-moments" else 300
    return checked_rounds(usual if rounds is None else rounds)


def checked_rounds(rounds: int) -> int:
    """`rounds` as an int. Raises BadInput if it is out of range."""
    if not isinstance(rounds, Integral) or not 1 <= int(rounds) <= MAX_ROUNDS:
        raise BadInput(f"boosting takes 1 to {MAX_ROUNDS:,} rounds, not {rounds}")
    return int(rounds)


def _of_a_model(privacy: Privacy) -> Privacy:
    if privacy.mechanism != "feature-wise":
        return privacy
    reason = "not private: the feature-wise guarantee covers one column, and a model uses all"
    return Privacy("feature-wise", None, None, reason)
