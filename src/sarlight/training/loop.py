"""The one training loop."""

import json
import math
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from sarlight.datasets.sampling import Sampler
from sarlight.model.run import RunFolder
from sarlight.outputs import staged
from sarlight.parallel import thread_count
from sarlight.progress import Progress
from sarlight.training.checkpoint import diverged, load_checkpoint, save_checkpoint
from sarlight.training.learner import Learner
from sarlight.training.recipe import Recipe
from sarlight.training.validation import Validator

LOG_STEPS = 20
CHECKPOINT_SECONDS = 30
TRAINING_PER_VALIDATION = 9


@dataclass(frozen=True)
class Budget:
    """One of the two is set."""

    steps: int | None
    seconds: float | None


@dataclass
class _Clock:
    """What a checkpoint keeps besides tensors. Times are in the run's own seconds."""

    steps: int = 0
    seconds: float = 0.0
    validated_step: int = 0
    validated_seconds: float = 0.0
    validation_cost_seconds: float = 0.0
    scores: dict[str, float] | None = None
    best_fitness: float | None = None


class Loop:
    """Trains a run to its budget. To resume, build the same loop again."""

    def __init__(
        self, run: RunFolder, recipe: Recipe, learner: Learner, validator: Validator, budget: Budget
    ) -> None:
        self._run, self._learner, self._validator, self._budget = run, learner, validator, budget
        self._clock = _Clock()
        self._losses: dict[str, list[Tensor]] = defaultdict(list)
        crops_per_step = recipe.data.batch * (recipe.data.crop_px / 128) ** 2
        cost_steps = max(validator.chips, 4) * recipe.validation.chip_cost / crops_per_step
        self._validation_steps = math.ceil(TRAINING_PER_VALIDATION * cost_steps)
        if run.checkpoint.exists():
            tensors, facts = load_checkpoint(run.checkpoint)
            learner.restore(tensors)
            self._clock = _Clock(**facts)
        kept = [line for line in run.read_metrics() if line["step"] <= self._clock.steps]
        with staged(run.metrics) as scratch:
            scratch.write_text("".join(json.dumps(line) + "\n" for line in kept))

    def train(self, sampler: Sampler, progress: Progress) -> None:
        clock = self._clock
        self._started = time.monotonic() - clock.seconds
        saved_seconds, saved_share = clock.seconds, self._share()
        device = self._learner.fabric.device.type
        # Workers would each get a copy of the whole pack if they were spawned, as they are off Linux.
        workers = thread_count() - 1 if device == "cuda" and sys.platform == "linux" else 0
        steps = range(clock.steps, self._budget.steps or 2**62)
        source: Any = sampler
        for crops in DataLoader(
            source,
            None,
            sampler=steps,
            num_workers=workers,
            pin_memory=device == "cuda",
            multiprocessing_context="fork" if workers else None,
        ):
            if (share := self._share()) >= 1:
                break
            progress("Training", share)
            clock.steps += 1
            for name, loss in self._learner.step(crops, clock.steps, share).items():
                self._losses[name].append(loss)
            clock.seconds = time.monotonic() - self._started
            if clock.steps % LOG_STEPS == 0:
                self._log_losses()
            if self._validation_is_due():
                self._validate()
            if clock.seconds - saved_seconds > CHECKPOINT_SECONDS or self._share() - saved_share >= 0.2:
                self._save()
                saved_seconds, saved_share = clock.seconds, self._share()
        if clock.validated_step < clock.steps:
            self._log_losses()
            self._validate()
        self._save()
        progress("Training", 1)

    def _share(self) -> float:
        clock = self._clock
        if self._budget.seconds is None:
            return clock.steps / (self._budget.steps or 1)
        # The last validation is part of the budget too.
        return clock.seconds / max(
            self._budget.seconds - clock.validation_cost_seconds, self._budget.seconds / 2
        )

    def _validation_is_due(self) -> bool:
        """A tenth of the time: by the clock only if the budget is, and never just before the last one."""
        clock = self._clock
        if self._budget.seconds is not None and clock.validated_step:
            interval = TRAINING_PER_VALIDATION * clock.validation_cost_seconds
            due = clock.seconds - clock.validated_seconds >= interval
            return due and self._budget.seconds - clock.seconds > interval / 2
        left = (self._budget.steps or math.inf) - clock.steps
        return (
            clock.steps - clock.validated_step >= self._validation_steps and left > self._validation_steps / 2
        )

    def _log(self, **values: Any) -> None:
        line = {"step": self._clock.steps, "seconds": round(self._clock.seconds, 2)} | values
        with self._run.metrics.open("a") as file:
            file.write(json.dumps(line) + "\n")

    def _log_losses(self) -> None:
        means = {name: round(torch.stack(losses).mean().item(), 5) for name, losses in self._losses.items()}
        self._losses.clear()
        if broken := next((name for name, mean in means.items() if not math.isfinite(mean)), None):
            raise diverged(f"the {broken} loss at step {self._clock.steps}")
        if means:
            self._log(losses=means)

    def _validate(self) -> None:
        clock, generator = self._clock, self._learner.average
        clock.scores = self._validator.scores(generator)
        self._validator.draw(generator, self._run.samples / f"step-{clock.steps:07}.jpg")
        if clock.scores:
            fitness = clock.scores["lpips"] + clock.scores.get("kid", 0)
            if clock.best_fitness is None or fitness < clock.best_fitness:
                facts = {"steps": clock.steps, "scores": clock.scores}
                save_checkpoint(self._run.best, generator.state_dict(prefix="average."), facts)
                clock.best_fitness = fitness
            self._log(validation=clock.scores)
        now = time.monotonic() - self._started
        clock.validation_cost_seconds = now - clock.seconds
        clock.validated_step, clock.validated_seconds, clock.seconds = clock.steps, now, now

    def _save(self) -> None:
        save_checkpoint(self._run.checkpoint, self._learner.tensors(), vars(self._clock))
