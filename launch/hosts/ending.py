"""Ending a matter in a role's folder: its secrets go, and its record stays."""

import datetime

from launch.hosts import status
from launch.hosts.accounts import HANDED_OVER
from launch.hosts.delivery import CLAWBACK, COST, OUT
from launch.matter.state import State
from launch.review.desk import Desk

_KEPT = (
    *(status.ROLE, status.MATTER, status.BEGUN, status.HEADING, status.SUMMARY, status.ENDED),
    *(status.VERDICT, status.FINISHED, status.STOPPED, HANDED_OVER, COST, OUT),
    *("disclosed", "record", "stamps", "written"),
)
_KEPT_PREFIXES = "step ", "interruption ", CLAWBACK, status.JOINED, status.SPENT, status.BUDGET


def end_matter(state: State) -> None:
    """Whatever is not known to be harmless is deleted, and its pages are overwritten."""
    desk = Desk(state)
    with state.transaction():
        state.keep(status.ENDED, datetime.date.today().isoformat().encode())
        names = state.names("")
        state.forget(
            *(one for one in names if not (one in _KEPT or one.startswith(_KEPT_PREFIXES)))
        )
        desk.discard()
        state.execute("UPDATE review_answers SET claim = NULL")  # it may quote a passage
    state.execute("VACUUM")  # an earlier release left what it deleted in free pages
