"""Finding a sweep or a benchmark by its name, and running it."""

import importlib
import inspect
import pkgutil
import runpy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from launch.cluster import cluster
from launch.engine import Engine, Parties, committee_of
from launch.experiments import benchmarks, sweeps
from launch.experiments.benchmark import Benchmark, Figure
from launch.experiments.data import Dataset, named_dataset
from launch.experiments.experiment import DIFFERENCE, RUNS, Experiment, Row, Rows, Trial, Value
from launch.experiments.fingerprint import digest
from launch.experiments.folder import Folder, engine_record, manifest
from launch.experiments.referee import NoResult, Referee
from launch.rados.flow import noisy_committee
from protocol.errors import BadInput
from protocol.progress import Progress, ProgressOption, as_progress, silent, tracked

MAX_REPEATS = 10_000
MAX_JOBS = 1024

Note = Callable[[str], None]
"""Takes a remark for the user."""


def sweep_names() -> list[str]:
    """The name of each module in `sweeps`, with hyphens."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(sweeps.__path__)]


def find_sweep(name: str) -> Experiment:
    """The `EXPERIMENT` of a sweep, or of the user's own FILE.py. Raises BadInput if none is."""
    if name.endswith(".py"):
        found = Path(name).is_file() and runpy.run_path(name).get("EXPERIMENT")
        if not isinstance(found, Experiment):
            raise BadInput(f"{name}: it must be a file that defines EXPERIMENT")
        return found
    if name not in sweep_names():
        raise BadInput(f"there is no experiment {name!r}; choose from {', '.join(sweep_names())}")
    return importlib.import_module(f"{sweeps.__name__}.{name.replace('-', '_')}").EXPERIMENT


def all_benchmarks() -> dict[str, Benchmark]:
    """The `BENCHMARKS` of every module in `benchmarks`, by name."""
    found: dict[str, Benchmark] = {}
    for module in pkgutil.iter_modules(benchmarks.__path__):
        found |= importlib.import_module(f"{benchmarks.__name__}.{module.name}").BENCHMARKS
    return found


def run_benchmarks(names: Sequence[str], quick: bool, note: Note) -> Iterator[tuple[str, Figure]]:
    """Each figure of the named benchmarks, or else of all, with its benchmark's name.

    Raises BadInput for an unknown name, before anything runs.
    """
    known = all_benchmarks()
    if unknown := [name for name in names if name not in known]:
        raise BadInput(f"no benchmark is named {unknown[0]!r}; choose from {', '.join(known)}")
    for name in names or known:
        note(f"Measuring {name}...")
        for figure in known[name](quick):
            yield name, figure


@dataclass(frozen=True)
class Settings:
    """How to run a sweep. Raises BadInput for a value out of range."""

    seed: int = 0
    repeats: int | None = None
    """By default the experiment's own, or one in a quick run."""
    quick: bool = False
    jobs: int | None = None
    """Processes on this machine. By default one."""
    dask: str | None = None
    """The address of a Dask scheduler, whose workers then run the trials."""
    reuse: bool = False
    """Keep the folder's trials even if other code ran them."""
    engine: Engine | None = None
    """With "mpc" or a `Parties`, each run is played on shares and compared with the reference."""
    stands_for: Parties | None = None
    """In the clear, the committee whose noise is added. By default `Parties()`."""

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
    progress: ProgressOption = silent,
    note: Note = lambda text: None,
) -> Rows:
    """Run whichever trials `out` lacks, write the results and the plot, and return all the rows.

    Args:
        name: an experiment, or the name of a built-in one.
        out: a new or empty folder, or one to resume.
        own: a data set to use in place of the experiment's.
        progress: True to print it, or a function of a step's name, the work done and the total.
        note: is told what was skipped, and how many trials were done before.

    Returns:
        The rows. Their `differences` counts the runs on shares that differed from the reference.

    Raises:
        BadInput: there is nothing to run, the sweep cannot use the engine, or `out` is in use or
            holds a different run.
    """
    from launch.experiments.plotting import figure_of, image_files  # seaborn is slow to import

    experiment = find_sweep(name) if isinstance(name, str) else name
    referee = _referee_for(experiment, settings)
    progress, seed, quick = as_progress(progress), settings.seed, settings.quick
    repeats = settings.repeats or (1 if quick else experiment.repeats)
    data, skipped = ({own.name: own}, []) if own else _load(experiment, settings, progress)
    if skipped:
        note(f"skipped {', '.join(skipped)}: not in the folder that DISCLOSE_DATA names")
    if experiment.timed and (settings.dask or (settings.jobs or 1) > 1):
        note("these trials are timed, so they run one at a time on this machine")
        settings = replace(settings, jobs=None, dask=None)
    trials = [
        Trial(dataset.name, _plain_row(point), repeat)
        for dataset in data.values()
        for point in experiment.grid(dataset, quick)
        for repeat in range(repeats)
    ]
    if not trials:
        raise BadInput("there is no trial to run: no data set was found, or the grid is empty")
    about = manifest(
        name if isinstance(name, str) else experiment.summary,
        {"seed": seed, "repeats": repeats, "quick": quick},
        engine_record(referee.on_shares, None if experiment.own_committees else referee.committee),
        list(data.values()),
        skipped,
        trials,
        digest(experiment.trial),
    )
    folder, step = Folder(Path(out)), f"Running {len(trials):,} trials"
    with folder.held(about, settings.reuse):
        done = folder.finished()
        left = {number: trial for number, trial in enumerate(trials) if number not in done}
        if done:
            note(f"resuming: {len(trials) - len(left):,} of {len(trials):,} trials are done")
        progress(step, len(done), len(trials))
        with _running(experiment, left, data, settings, referee) as results:
            for number, found in results:
                folder.save(number, found)
                done[number] = found
                progress(step, len(done), len(trials))
        rows = Rows(row for number in range(len(trials)) for row in done[number])
        folder.write_results(rows)
        if referee.on_shares:
            folder.note_comparison(rows, _differing(trials, done))
        for kind, image in image_files(figure_of(experiment.plot, rows)):
            folder.write(f"plot.{kind}", image)
    return rows


def _referee_for(experiment: Experiment, settings: Settings) -> Referee:
    """Raises BadInput for an engine or a committee that the sweep would have to ignore."""
    engine, stands_for = settings.engine, settings.stands_for
    if experiment.own_committees:
        if stands_for or engine not in (None, "mpc", Parties()):
            raise BadInput(
                "this sweep always runs on shares, with committees of its own; leave out "
                "--engine plaintext, --parties, --preprocessing, --security and --deviate"
            )
        return Referee(on_shares=True)
    engine = "plaintext" if engine is None else engine
    committee = noisy_committee(engine, stands_for, experiment.noisy)
    if committee_of(engine) and not _takes_referee(experiment.trial):
        raise BadInput(
            "this sweep has nothing to run on shares, since its trial takes no `referee`; leave "
            "out --engine mpc"
        )
    return Referee(committee, bool(committee_of(engine)))


def _takes_referee(function: Callable[..., object]) -> bool:
    return "referee" in inspect.signature(function).parameters


def _differing(trials: Sequence[Trial], done: Mapping[int, list[Row]]) -> list[dict[str, object]]:
    return [
        {"trial": number, **vars(trial), DIFFERENCE: row[DIFFERENCE]}
        for number, trial in enumerate(trials)
        for row in done[number]
        if row.get(DIFFERENCE)
    ]


def _load(
    experiment: Experiment, settings: Settings, progress: Progress
) -> tuple[dict[str, Dataset], list[str]]:
    """The experiment's data sets by name, and the names of those that this machine lacks."""
    wanted = experiment.data[:1] if settings.quick else experiment.data
    found: dict[str, Dataset | None] = {}
    with threadpool_limits(1):  # so that a text's features do not follow the number of cores
        for given in tracked(wanted, "Loading the data", progress):
            if isinstance(given, Dataset):
                found[given.name] = given
            else:
                found[given] = named_dataset(
                    given, settings.seed, settings.quick, experiment.dimensions
                )
    if len(found) < len(wanted):
        raise BadInput("two data sets have the same name")
    skipped = [name for name, dataset in found.items() if not dataset]
    return {name: dataset for name, dataset in found.items() if dataset}, skipped


@contextmanager
def _running(
    experiment: Experiment,
    trials: Mapping[int, Trial],
    data: Mapping[str, Dataset],
    settings: Settings,
    referee: Referee,
) -> Iterator[Iterator[tuple[int, list[Row]]]]:
    """Gives each trial's number and rows as soon as it ends. Leaving cancels the rest.

    joblib sends the trial function with cloudpickle, to this process's own children or to the
    cluster that the user named.
    """
    calls = (
        joblib.delayed(_run_trial)(
            number, experiment.trial, vars(data[trial.data]), trial, settings.seed, replace(referee)
        )
        for number, trial in trials.items()
    )
    with cluster(settings.dask):
        # No batches and no memory maps: one would delay saving, the other stores pickles.
        parallel = joblib.Parallel(
            settings.jobs or (-1 if settings.dask else 1),
            return_as="generator_unordered",
            batch_size=1,
            max_nbytes=None,
        )
        results = parallel(calls)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib's, about the trials cancelled
                results.close()


def _run_trial(
    number: int,
    function: Callable[..., Iterable[Row]],
    dataset: dict[str, Any],
    trial: Trial,
    seed: int,
    referee: Referee,
) -> tuple[int, list[Row]]:
    # The points of a repeat share their draws, so that they differ only in what is swept.
    random = np.random.default_rng([seed, trial.repeat, 1])
    given = {"referee": referee} if _takes_referee(function) else {}
    rows: list[Row] = []
    with threadpool_limits(1):  # the order of a sum, and so its rounding, follows the threads
        try:
            found: Any = function(Dataset(**dataset), random, **{**given, **trial.point})
            for row in [found] if isinstance(found, Mapping) else found:
                rows.append(dict(row) | referee.columns())
        except NoResult as ending:
            rows.append({"outcome": str(ending), **referee.columns()})
    if (after := referee.columns()).get(RUNS):  # no difference may go unrecorded
        rows.append(after)
    known: Row = {"data": trial.data, **trial.point, "repeat": trial.repeat}
    return number, [_plain_row(known | row) for row in rows]


def _plain_row(row: Mapping[str, Any]) -> Row:
    return {key: _plain_value(value) for key, value in row.items()}


def _plain_value(given: Any) -> Value:
    """The value as JSON will give it back, so that a resumed run equals an unbroken one."""
    value = given.item() if isinstance(given, np.generic) else given
    if isinstance(value, float):
        return float(f"{value:.10g}") if np.isfinite(value) else None
    if not isinstance(value, str | int | None):
        raise BadInput(f"a point or a result holds strings and numbers, unlike {value!r:.60}")
    return int(value) if isinstance(value, bool) else value
