"""Everything that changes as a run goes on, and one step of that change."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from lightning_fabric import Fabric
from torch import Tensor
from torch.optim import Optimizer

from sarlight.networks.devices import choose_device, has_bf16
from sarlight.training.checkpoint import under
from sarlight.training.objective import Batch, Objective, Terms
from sarlight.training.replay import Replay


def make_fabric(device: str) -> Fabric:
    """One device, in bf16 only where the hardware does it natively; elsewhere it is slower than fp32."""
    chosen = choose_device(device)
    return Fabric(
        accelerator=chosen.type, devices=1, precision="bf16-mixed" if has_bf16(chosen) else "32-true"
    )


class Learner:
    """An objective with its schedule, and the running average of its generator, which gets exported."""

    def __init__(self, objective: Objective, fabric: Fabric, average_decay: float) -> None:
        self.objective, self.fabric, self._decay = objective, fabric, average_decay
        self.average = copy.deepcopy(objective.generator).requires_grad_(False).eval()
        self._rate_share = torch.ones((), device=fabric.device)  # a tensor, so that a replayed step sees it
        self._steps: dict[str, Callable[[Sequence[Tensor]], Terms]] = {}
        self._averaged, self._current = (
            [value for value in network.state_dict().values() if value.is_floating_point()]
            for network in (self.average, objective.generator)
        )

    def step(self, crops: Sequence[Tensor], number: int, progress: float) -> Terms:
        """Learn from batch `number`, counted from 1. Rates hold for half the run, then fall to zero."""
        self._rate_share.fill_(min(1, 2 * (1 - progress)))
        if (phase := self.objective.phase(progress)) not in self._steps:
            step, device = partial(self._play, phase), self.fabric.device
            self._steps = {phase: Replay(step, device) if device.type == "cuda" else step}
        losses = self._steps[phase](crops)
        # The average spans at most a tenth of the steps so far, so a short run is not held back.
        torch._foreach_lerp_(self._averaged, self._current, max(1 - self._decay, min(1, 10 / number)))
        return losses

    def _play(self, phase: str, crops: Sequence[Tensor]) -> Terms:
        moves = self.objective.moves(Batch.of(crops, self.fabric.device), phase)
        losses: Terms = {}
        while True:
            with self.fabric.autocast():
                move = next(moves, None)
            if move is None:
                return losses
            player, terms = move
            self.fabric.backward(torch.stack(list(terms.values())).sum())
            for optimiser in self.objective.optimisers[player]:
                for group in optimiser.param_groups:
                    group["lr"] = self._rate_share * optimiser.defaults["lr"]
                optimiser.step()
                optimiser.zero_grad()
            losses |= {name: term.detach() for name, term in terms.items()}

    def _optimisers(self) -> Iterator[tuple[str, Optimizer]]:
        for player, optimisers in self.objective.optimisers.items():
            for number, optimiser in enumerate(optimisers):
                yield f"optimiser.{player}.{number}.", optimiser

    def tensors(self) -> dict[str, Tensor]:
        tensors = self.objective.trained.state_dict(prefix="trained.") | self.average.state_dict(
            prefix="average."
        )
        for prefix, optimiser in self._optimisers():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{prefix}{index}.{name}": value for name, value in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.objective.trained.load_state_dict(under("trained.", tensors))
        self.average.load_state_dict(under("average.", tensors))
        for prefix, optimiser in self._optimisers():
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            state: dict[int, dict[str, Any]] = {}
            for key, value in under(prefix, tensors).items():
                index, name = key.split(".")
                weight = weights[int(index)]
                # Fused optimisers walk raw memory, so their state needs its weight's layout.
                like = value.shape == weight.shape
                state.setdefault(int(index), {})[name] = (
                    torch.empty_like(weight).copy_(value) if like else value
                )
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
