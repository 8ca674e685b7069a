"""The study file: all that owners, parties and a receiver agree on before they pool their data."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec.structs import asdict

from launch.rados.examples import MAX_OWNERS
from launch.rados.plan import PoolingPlan, rounds_for
from launch.rados.recipe import Made, Recipe
from launch.session.charter import Charter
from protocol.errors import BadInput
from protocol.limits import MAX_EXAMPLES, size_problem
from protocol.rados.terms import RECEIVER, Mechanism

FORMAT = 1


class Design(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fields of a `Recipe`, and what is made by it."""

    id: str
    rows: tuple[Annotated[int, msgspec.Meta(ge=1)], ...]
    """How many examples each owner has."""
    bounds: tuple[tuple[str, float, float], ...]
    result: Made
    mechanism: Mechanism
    epsilon: float | None = None
    delta: float = 1e-5
    count: int | None = None
    support: float | None = None
    steps: int = 3
    rounds: int | None = None

    @property
    def recipe(self) -> Recipe:
        """The same choices, as the Python API takes them."""
        given = self.count, self.support, self.mechanism, self.epsilon, self.delta
        columns, pairs = [line[0] for line in self.bounds], [line[1:] for line in self.bounds]
        return Recipe(*given, pairs, None, columns, self.steps)

    @property
    def plan(self) -> PoolingPlan:
        """Each role works out the noise for itself, from the agreed epsilon."""
        rounds = rounds_for(self.mechanism, self.rounds, self.steps)
        no_rows = np.empty((0, len(self.bounds)))
        return PoolingPlan.of(
            self.recipe, list(self.rows), no_rows, rounds if self.result == "model" else None
        )


class Study(Charter, frozen=True):
    """The study file."""

    design: Design

    newest_format = FORMAT

    @property
    def clients(self) -> list[str]:
        """The owners and the receiver."""
        return [*self.design.plan.terms.owners, RECEIVER]

    def terms(self) -> dict[str, object]:
        """The design's fields."""
        return asdict(self.design)

    def require_sound(self) -> None:
        """Also raises BadInput for a design that is too large, or that would not be private."""
        design = self.design
        if not 1 <= len(design.rows) <= MAX_OWNERS or min(design.rows) < 1:
            raise BadInput(f"a study has 1 to {MAX_OWNERS} owners, each with some examples")
        if problem := size_problem(sum(design.rows), len(design.bounds), MAX_EXAMPLES):
            raise BadInput(problem)
        if design.mechanism == "feature-wise":
            raise BadInput("feature-wise protects no whole example, so no study can use it")
        if len(self.roster.parties) < 2:
            raise BadInput("a study needs two parties or more, since one would see every sum")
        super().require_sound()
