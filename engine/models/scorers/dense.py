"""Scorers that are matrix products: support vectors, and the layers of a perceptron."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from engine.core.records import Array, Floats, Record, require

POLYNOMIAL_DEGREE = 3
_BLOCK_VALUES = 2**16  # of a kernel matrix, so that it stays in the processor's cache


def kernel_terms(points: Array, others: Array, kernel: str, gamma: float) -> tuple[Array, Array]:
    """Two matrices whose product is the kernel's argument. Both inputs are rows by columns."""
    points, others = points.astype(np.float64), others.astype(np.float64)
    if kernel != "rbf":
        return points, np.ascontiguousarray(others.T * (1 if kernel == "linear" else gamma))
    left = np.column_stack([points, (points**2).sum(axis=1), np.ones(len(points))])
    return left, -gamma * np.vstack([-2 * others.T, np.ones(len(others)), (others**2).sum(axis=1)])


def kernel_matrix(left: Array, right: Array, kernel: str) -> Array:
    matrix = left @ right
    if kernel == "rbf":
        np.exp(np.maximum(matrix, -80, out=matrix), out=matrix)  # underflow is slow, here and in the solver's float32
    elif kernel == "sigmoid":
        np.tanh(matrix, out=matrix)
    elif kernel == "poly":
        matrix *= matrix * matrix
    return np.asarray(matrix)


class SupportVectors(Record):
    kind: Literal["support_vectors"] = "support_vectors"
    kernel: Literal["poly", "rbf", "sigmoid"]
    gamma: float
    base: float
    vectors: Floats
    weights: Floats

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            self.vectors.ndim == 2 and self.vectors.size and self.weights.shape == self.vectors.shape[:1], "bad vectors"
        )
        return self

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def score(self, inputs: Array) -> Array:
        left, right = kernel_terms(inputs.T, self.vectors, self.kernel, self.gamma)
        scores, cells, vectors = np.full(len(left), self.base), 128, _BLOCK_VALUES // 128
        for first in range(0, len(self.weights), vectors):
            some, weights = (
                np.ascontiguousarray(right[:, first : first + vectors]),
                self.weights[first : first + vectors],
            )
            for start in range(0, len(left), cells):
                scores[start : start + cells] += kernel_matrix(left[start : start + cells], some, self.kernel) @ weights
        return scores


class Perceptron(Record):
    kind: Literal["perceptron"] = "perceptron"
    weights: tuple[Floats, ...]  # each layer's outputs by its inputs
    biases: tuple[Floats, ...]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            self.weights and all(layer.ndim == 2 and 0 < len(layer) <= 1024 for layer in self.weights), "bad layers"
        )
        require([bias.shape for bias in self.biases] == [layer.shape[:1] for layer in self.weights], "bad biases")
        require(
            [len(layer) for layer in self.weights] == [*(layer.shape[1] for layer in self.weights[1:]), 1], "bad layers"
        )
        return self

    @property
    def width(self) -> int:
        return int(self.weights[0].shape[1])

    def score(self, inputs: Array) -> Array:
        signal = inputs
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = weights @ (np.maximum(signal, 0) if depth else signal) + bias[:, None]
        # Its chance, less a half. The log-odds of one fold's net can be a hundred times another's.
        return np.asarray(np.tanh(signal[0] / 2) / 2)
