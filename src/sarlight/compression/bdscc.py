"""ILF-BDSNet's bio-inspired dynamic search of channel configuration."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from sarlight.compression.race import Race
from sarlight.compression.settings import SearchSettings
from sarlight.compression.supernet import Options, Widths, draw_widths

_LEADERS, _FINALISTS = (8, 2, 1), (16, 8, 3)
"""How many of the best must be on each of the upper rungs: after an iteration, and at the end."""


def evolve(
    race: Race,
    options: Options,
    admit: Callable[[Widths], bool],
    settings: SearchSettings,
    seed: int,
    at_once: int = 1,
) -> Iterator[Widths]:
    """Fitness evaluation, natural selection, recombination and mutation. Yields each iteration's best.

    Candidates are made and scored `at_once` at a time, which changes no result.
    """
    rng = np.random.default_rng(seed)

    def within_limits(widths: Widths) -> Widths:
        """Narrow random genes until the subnet is admitted, or is the narrowest."""
        while (wide := [g for g, o in enumerate(options) if widths[g] > o[0]]) and not admit(widths):
            gene = wide[rng.integers(len(wide))]
            narrower = options[gene][list(options[gene]).index(widths[gene]) - 1]
            widths = (*widths[:gene], narrower, *widths[gene + 1 :])
        return widths

    def mixed(first: Widths, second: Widths, chance: float) -> Widths:
        return tuple(np.where(rng.random(len(options)) < chance, second, first).tolist())

    def offspring(parents: list[Widths]) -> Iterator[Widths]:
        for _ in range(round(settings.population * settings.crossovers)):
            mother, father = rng.choice(len(parents), 2, replace=len(parents) < 2)
            yield mixed(parents[mother], parents[father], 0.5)
        for _ in range(round(settings.population * settings.mutants)):
            yield mixed(parents[rng.integers(len(parents))], draw_widths(options, rng), settings.mutation)

    generation: Iterator[Widths] = (draw_widths(options, rng) for _ in range(settings.population))
    for _ in range(settings.iterations):
        while some := [within_limits(widths) for widths in islice(generation, at_once)]:
            race.enter(some)
        ranking = race.settle(_LEADERS)
        yield race.best()
        generation = offspring(ranking[: settings.parents])


def winner(race: Race) -> Widths:
    """The best subnet, once the most promising have been scored in full."""
    race.settle(_FINALISTS)
    return race.best()
