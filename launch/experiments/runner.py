"""One run of an experiment, from its data to its folder."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from launch.experiments import sources
from launch.experiments.dataset import Dataset
from launch.experiments.experiment import Experiment, Rows
from launch.experiments.folder import PLOT, RESULTS, Folder, manifest
from launch.experiments.plotting import figure_of, saved
from launch.experiments.sweeps import find
from launch.experiments.trials import Trial, finishing, plain
from launch.files import csv_text
from launch.source_code import digest
from protocol.errors import BadInput
from protocol.progress import Progress, Shown, as_progress, silent, tracked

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
    reuse: bool = False
    """Keep the folder's trials even if other code ran them."""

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
    name: str | Experiment,
    out: Path | str,
    settings: Settings = _DEFAULTS,
    own: Dataset | None = None,
    progress: Shown = silent,
    note: Callable[[str], None] = lambda text: None,
) -> Rows:
    """Run whichever trials `out` lacks, write the results and the plot, and return the rows."""
    experiment, progress = find(name) if isinstance(name, str) else name, as_progress(progress)
    seed, quick = settings.seed, settings.quick
    repeats = settings.repeats or (1 if quick else experiment.repeats)
    data, skipped = ({own.name: own}, []) if own else _load(experiment, settings, progress)
    if skipped:
        note(f"skipped {', '.join(skipped)}: not in the folder that DISCLOSE_DATA names")
    jobs, dask = (1, None) if experiment.timed else (settings.jobs, settings.dask)
    if experiment.timed and (settings.dask or (settings.jobs or 1) > 1):
        note("these trials are timed, so they run one at a time on this machine")
    trials = [
        Trial(one.name, plain(point), repeat)
        for one in data.values()
        for point in experiment.grid(one, quick)
        for repeat in range(repeats)
    ]
    chosen: dict[str, object] = {"seed": seed, "repeats": repeats, "quick": quick}
    if not trials:
        raise BadInput("there is no trial to run: no data set was found, or the grid is empty")
    title, folder = name if isinstance(name, str) else experiment.summary, Folder(Path(out))
    about = title, chosen, list(data.values()), skipped, trials, digest(experiment.trial)
    with folder.held(manifest(*about), settings.reuse):
        done = folder.finished()
        left = {number: trial for number, trial in enumerate(trials) if number not in done}
        if done:
            note(f"resuming: {len(trials) - len(left):,} of {len(trials):,} trials are done")
        step = f"Running {len(trials):,} trials"
        progress(step, len(done), len(trials))
        with closing(finishing(experiment.trial, seed, left, data, jobs, dask)) as results:
            for number, found in results:
                folder.save(number, found)
                done[number] = found
                progress(step, len(done), len(trials))
        rows = Rows(row for number in range(len(trials)) for row in done[number])
        columns = rows.columns
        cells = (["" if row.get(key) is None else row[key] for key in columns] for row in rows)
        folder.write(RESULTS, csv_text(columns, cells).encode())
        drawn = figure_of(experiment.plot, rows)
        for kind in ("png", "pdf", "svg"):
            folder.write(PLOT.replace("png", kind), saved(drawn, kind))
    return rows


def _load(
    experiment: Experiment, settings: Settings, progress: Progress
) -> tuple[dict[str, Dataset], list[str]]:
    names = experiment.data[:1] if settings.quick else experiment.data
    with threadpool_limits(1):  # so that a text's features do not follow the number of cores
        found = {
            getattr(one, "name", str(one)): one
            if isinstance(one, Dataset)
            else sources.named(one, settings.seed, settings.quick, experiment.dimensions)
            for one in tracked(names, "Loading the data", progress)
        }
    if len(found) < len(names):
        raise BadInput("two data sets have the same name")
    return {name: one for name, one in found.items() if one}, [n for n in found if not found[n]]
