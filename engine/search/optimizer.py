"""What an optimizer is: a generator that yields points of the unit cube, and is sent their scores. Higher is better."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from engine.core.records import Array
from engine.study.method import TrainingSettings

Moves = Generator[Array, Array, None]


@dataclass(frozen=True)
class SearchProblem:
    """Tells an optimizer the shape of the search, its budget and its settings."""

    levels: tuple[int, ...]  # how many values each axis has
    population: int
    generations: int
    settings: TrainingSettings
    rng: np.random.Generator

    def random_points(self) -> Array:
        """Draw one uniform point of the unit cube for each member of the population."""
        return self.rng.random((self.population, len(self.levels)))


@dataclass(frozen=True)
class Optimizer:
    """Describes one search method: its names, and the generator of its moves."""

    label: str
    short_label: str
    summary: str
    moves: Callable[[SearchProblem], Moves]


def reflected(points: Array) -> Array:
    """Mirror points back into the unit cube. Clipping would heap candidates on its faces."""
    return np.asarray(1 - abs(points % 2 - 1))
