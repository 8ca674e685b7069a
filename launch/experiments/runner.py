"""One run of an experiment, from its data to its folder."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from launch.experiments import sources
from launch.experiments.dataset import Dataset
from launch.experiments.experiment import Experiment, Row
from launch.experiments.folder import PLOT, RESULTS, Folder, manifest
from launch.experiments.plotting import draw
from launch.experiments.sweeps import find
from launch.experiments.trials import Trial, finishing
from launch.files import csv_text
from protocol.errors import BadInput
from protocol.progress import Progress, silent, tracked

MAX_REPEATS = 10_000
MAX_JOBS = 1024


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    repeats: int | None = None
    """By default the experiment's own, or one in a quick run."""
    quick: bool = False
    jobs: int | None = None
    """Processes on this machine. By default one."""
    dask: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise BadInput(f"the seed is 0 to {2**32 - 1}, not {self.seed}")
        for name, most in (("repeats", MAX_REPEATS), ("jobs", MAX_JOBS)):
            if (count := getattr(self, name)) is not None and not 1 <= count <= most:
                raise BadInput(f"there are 1 to {most:,} {name}, not {count}")
        if self.jobs and self.dask:
            raise BadInput("--jobs is for this machine; with --dask, every worker is used")


_DEFAULTS = Settings()


def run(
    name: str,
    out: Path,
    settings: Settings = _DEFAULTS,
    own: Dataset | None = None,
    progress: Progress = silent,
    note: Callable[[str], None] = lambda text: None,
) -> list[Row]:
    """Run whichever trials `out` lacks, write the results and the plot, and return the rows."""
    experiment, seed, quick = find(name), settings.seed, settings.quick
    repeats = settings.repeats or (1 if quick else experiment.repeats)
    data, skipped = ({own.name: own}, []) if own else _load(experiment, settings, progress)
    if skipped:
        note(f"skipped {', '.join(skipped)}: not in the folder that DISCLOSE_DATA names")
    jobs, dask = (1, None) if experiment.timed else (settings.jobs, settings.dask)
    if experiment.timed and (settings.dask or (settings.jobs or 1) > 1):
        note("these trials are timed, so they run one at a time on this machine")
    trials = [
        Trial(one.name, point, repeat)
        for one in data.values()
        for point in experiment.grid(one, quick)
        for repeat in range(repeats)
    ]
    chosen: dict[str, object] = {"seed": seed, "repeats": repeats, "quick": quick}
    folder = Folder(out)
    with folder.held(manifest(name, chosen, list(data.values()), skipped, trials)):
        done = folder.finished()
        left = {number: trial for number, trial in enumerate(trials) if number not in done}
        if done:
            note(f"resuming: {len(trials) - len(left):,} of {len(trials):,} trials are done")
        step = f"Running {len(trials):,} trials"
        progress(step, len(done), len(trials))
        with closing(finishing(name, seed, left, data, jobs, dask)) as results:
            for number, found in results:
                folder.save(number, found)
                done[number] = found
                progress(step, len(done), len(trials))
        rows = [row for number in range(len(trials)) for row in done[number]]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        cells = (["" if row.get(key) is None else row[key] for key in columns] for row in rows)
        folder.write(RESULTS, csv_text(columns, cells).encode())
        folder.write(PLOT, draw(experiment.plot, rows))
    return rows


def _load(
    experiment: Experiment, settings: Settings, progress: Progress
) -> tuple[dict[str, Dataset], list[str]]:
    names = experiment.data[:1] if settings.quick else experiment.data
    with threadpool_limits(1):  # so that a text's features do not follow the number of cores
        found = {
            name: sources.named(name, settings.seed, settings.quick, experiment.dimensions)
            for name in tracked(names, "Loading the data", progress)
        }
    return {name: one for name, one in found.items() if one}, [n for n in names if not found[n]]
