"""Reporting how far a long step has come."""

import datetime
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from protocol.errors import BadInput

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the work done and the total. It may raise to end the step."""

ProgressOption = Progress | bool | None
"""What a user may pass as `progress`. True prints lines."""

T = TypeVar("T")
_QUIET_SECONDS = 2


def silent(step: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


class Lines:
    """A `Progress` that prints to standard error, every few seconds."""

    def __init__(self) -> None:
        self._step = ""
        self._printed_at = 0.0
        self._began = 0.0, 0

    def __call__(self, step: str, done: int, total: int) -> None:
        """Print the step, unless that was done a moment ago."""
        now = time.monotonic()
        if step != self._step or done < self._began[1] or not done:
            self._began = now, done
        if done < total and (step != self._step or now - self._printed_at > _QUIET_SECONDS):
            line = f"{step}: {done / total:.0%}" if done else f"{step}..."
            if gained := done - self._began[1]:
                left = (now - self._began[0]) * (total - done) / gained
                line += f", {datetime.timedelta(seconds=round(left))} left"
            print(line, file=sys.stderr)
            self._step, self._printed_at = step, now


def as_progress(given: ProgressOption) -> Progress:
    """The `Progress` that a user's option stands for. Raises `BadInput` if it is none."""
    if given is None or isinstance(given, bool):
        return Lines() if given else silent
    if not callable(given):
        raise BadInput("progress is True, False, None or a function of (step, done, total)")
    return given


def tracked(items: Sequence[T], step: str, progress: Progress) -> Iterator[T]:
    """Yield the items, and now and then tell `progress` how many are done."""
    every = min(max(1, len(items) // 50), 1000)
    for done, item in enumerate(items):
        if done % every == 0:
            progress(step, done, len(items))
        yield item
    if items:
        progress(step, len(items), len(items))
