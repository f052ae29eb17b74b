"""What a model family declares. A new family is one file, and one line in `catalogue.FAMILIES`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.models.scorers.additive import Additive
from engine.models.scorers.dense import Perceptron, SupportVectors
from engine.models.scorers.neighbours import Neighbours
from engine.models.scorers.trees import Trees
from engine.study.fields import Value

Scorer = Annotated[Additive | Trees | SupportVectors | Perceptron | Neighbours, Field(discriminator="kind")]
Params = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    """What a library trains on."""

    inputs: Array  # rows by inputs, float32
    is_event: Array
    weights: Array
    seed: int
    memo: dict[Any, Any] = field(default_factory=dict)  # what one search task leaves for the next


@dataclass(frozen=True)
class Parameter:
    label: str
    default: Value
    allowed: tuple[float, float] | tuple[str, ...]  # the least and the most, or the words
    search: Sequence[Value] = ()  # the values that an optimizer tries

    def checked(self, value: Value, where: str) -> Value:
        if isinstance(self.default, str):
            if (word := str(value).strip().lower()) in self.allowed:
                return word
            remedy = _("Choose one of: {names}.").format(names=", ".join(map(str, self.allowed)))
        else:
            least, most = map(float, self.allowed)
            if not isinstance(value, str) and least <= value <= most and type(self.default)(value) == value:
                return type(self.default)(value)
            kind = (
                _("Give a whole number from {least:g} to {most:g}.")
                if isinstance(self.default, int)
                else _("Give a number from {least:g} to {most:g}.")
            )
            remedy = kind.format(least=least, most=most)
        raise InputError(_("{name} cannot be {value}.").format(name=where, value=value), remedy)


@dataclass(frozen=True)
class SharedWork:
    """Candidates that differ only in `parameter` cost little more than one."""

    parameter: str
    # From a problem, held-out inputs by cells, the other settings, the values wanted and all values of the search:
    # at least the wanted values, each with its raw scores, or None if it did not converge.
    score: Callable[[Problem, Array, Params, list[Any], list[Any]], Iterator[tuple[Any, Array | None]]]
    is_one_fit: bool = True  # whether a single fit serves all the values


@dataclass(frozen=True)
class Family:
    label: str
    summary: str
    fit: Callable[[Problem, Params], Scorer]
    parameters: dict[str, Parameter] = field(default_factory=dict)
    shared: SharedWork | None = None
    row_limit: int | None = None  # past it, training or mapping would take hours
    own_weights: str | None = None  # it is the sum of its classes' "contrast" or "ratio", whatever the study's inputs
