"""Ending a matter in a role's folder: its secrets go, and its record stays."""

import datetime
import os
from pathlib import Path

from launch.hosts import status
from launch.hosts.accounts import CLAWED_BACK, HANDED_OVER, RELEASED
from launch.hosts.delivery import CLAWBACK, COST, EARLIER_OUT, OUT, SUPERSEDED
from launch.hosts.renewal import CACHE, EARLIER_STEP, INHERITED, LISTS_RELEASED, SCREENS
from launch.matter.state import State
from launch.review.desk import Desk
from protocol.documents.readings import delete_cache, usual_cache
from protocol.roles import PRODUCER

_KEPT = (
    *(status.ROLE, status.MATTER, status.BEGUN, status.HEADING, status.SUMMARY, status.ENDED),
    *(status.VERDICT, status.FINISHED, status.STOPPED, HANDED_OVER, COST, OUT),
    *("disclosed", "record", "stamps", "written"),
    *(INHERITED, LISTS_RELEASED, SCREENS, SUPERSEDED, CACHE),
)
_KEPT_PREFIXES = (
    *("step ", "interruption ", CLAWBACK, EARLIER_STEP, EARLIER_OUT, RELEASED, CLAWED_BACK),
    *(status.JOINED, status.SPENT, status.BUDGET),
)


def end_matter(state: State) -> None:
    """Whatever is not known to be harmless is deleted, and its pages are overwritten."""
    desk = Desk(state)
    if (state.get(status.ROLE) or b"").startswith(PRODUCER.encode()):
        for folder in (usual_cache(), Path(os.fsdecode(state.get(CACHE) or bytes(usual_cache())))):
            delete_cache(folder)
    with state.transaction():
        state.keep(status.ENDED, datetime.date.today().isoformat().encode())
        names = state.names("")
        state.forget(
            *(one for one in names if not (one in _KEPT or one.startswith(_KEPT_PREFIXES)))
        )
        desk.discard()
        state.execute("UPDATE review_answers SET claim = NULL")  # it may quote a passage
    state.execute("VACUUM")  # an earlier release left what it deleted in free pages
