"""Many scenes with one model: skipping what is up to date, and going on past what fails."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from sarlight.errors import OutputError, SarlightError
from sarlight.model.engine import Model
from sarlight.outputs import cannot_write, scratch_folder, sweep
from sarlight.parallel import in_threads
from sarlight.progress import Progress, silent
from sarlight.rasters.cog import tags_if_whole
from sarlight.rasters.locations import Location, Url
from sarlight.rasters.source import open_files
from sarlight.translation.job import Job, Outputs, open_job
from sarlight.translation.options import Options
from sarlight.translation.planning import Task
from sarlight.translation.provenance import FINGERPRINT_TAG, Translation

STAGE = "Translating"


@dataclass(frozen=True)
class Failure:
    inputs: list[Location]
    output: Path
    error: str


@dataclass(frozen=True)
class Batch:
    """`skipped` holds the pictures that were up to date."""

    output: Path
    translated: list[Translation]
    skipped: list[Path]
    failed: list[Failure]
    seconds: float

    @classmethod
    def of(cls, folder: Path, outcomes: Sequence["Outcome"], started: float) -> "Batch":
        return cls(
            folder,
            [outcome for outcome in outcomes if isinstance(outcome, Translation)],
            [outcome for outcome in outcomes if isinstance(outcome, Path)],
            [outcome for outcome in outcomes if isinstance(outcome, Failure)],
            round(time.perf_counter() - started, 3),
        )


Outcome: TypeAlias = Translation | Path | Failure


def check_shared(folder: Path, options: Options) -> None:
    """Refuse now what would fail for every scene."""
    for location in filter(None, (options.like, options.dem)):
        with open_files(location):
            pass
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder):
            pass
    except OSError as error:
        raise cannot_write(folder, error) from error


def sweep_all(tasks: Iterable[Task]) -> None:
    for folder in {task.output.parent for task in tasks}:
        sweep(folder)


def attempt(
    task: Task, options: Options, model: Model, progress: Progress = silent, *, only_small: bool = False
) -> Outcome | None:
    """Bring one picture up to date. With `only_small`, a large scene that needs painting gives None."""
    try:
        with open_job(task.inputs, options, model, time.perf_counter()) as job:
            if (outputs := _outstanding(job, Outputs.of(task.output, options))) is None:
                return task.output
            return None if only_small and not job.is_small else job.run(outputs, progress)
    except SarlightError as error:
        message = str(error)
    except Exception as error:  # whatever it is, the other scenes need not suffer
        detail = "" if any(isinstance(one, Url) for one in task.inputs) else f": {error}"
        message = f"{task.inputs[0]} could not be translated ({type(error).__name__}{detail}); try it alone."
    return Failure(task.inputs, task.output, " ".join(message.splitlines()))


def _outstanding(job: Job, outputs: Outputs) -> Outputs | None:
    """The files to write, if any."""
    made_from = tags_if_whole(outputs.picture).get(FINGERPRINT_TAG)
    if made_from == job.fingerprint:
        preview, stac = (None if path and path.exists() else path for path in (outputs.preview, outputs.stac))
        return replace(outputs, preview=preview, stac=stac) if preview or stac else None
    if made_from and not job.options.overwrite:
        raise OutputError(
            f"{outputs.picture} is of other input, options or model; add --overwrite to renew it."
        )
    job.check_free(list(outputs), overwrite=job.options.overwrite)
    return outputs


def run_here(
    tasks: Sequence[Task], options: Options, model: Model, progress: Progress
) -> Iterator[tuple[int, Outcome]]:
    """Each task's number and outcome. Small scenes take a core each, and then large ones take them all."""
    large, done = [], 0
    for number, outcome in enumerate(
        in_threads(lambda task: attempt(task, options, model, only_small=True), tasks)
    ):
        if outcome is None:
            large.append(number)
        else:
            progress(STAGE, (done := done + 1) / len(tasks))
            yield number, outcome
    for before, number in enumerate(large, done):

        def report(_: str, share: float, before: int = before) -> None:
            progress(STAGE, (before + share) / len(tasks))

        if outcome := attempt(tasks[number], options, model, report):
            yield number, outcome
