"""Scores every assessed cell with a fitted model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.records import Column, Factor, FactorStack
from engine.maps.index import IndexMap, make_index_map
from engine.models.fitted import Model
from engine.samples.records import Samples
from engine.sources.values import class_key

_CHECKED_ROWS = 500
_UNSEEN_CODE = -(2**24)


@dataclass(frozen=True)
class ModelInputs:
    """A stack's factors as a model knows them: in its order, and with its codes for classes of the same name."""

    factors: tuple[Factor, ...]
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, stack: FactorStack, columns: Sequence[Column]) -> "ModelInputs":
        present = {factor.column.name: factor for factor in stack.factors}
        for column in columns:
            own = present[column.name].column if column.name in present else None
            if not own or own.kind != column.kind or (own.unit and column.unit and own.unit != column.unit):
                raise InputError(
                    _("The model needs a factor {name}, of the same kind and unit as in its own study.").format(
                        name=column.name
                    ),
                    _("Add that layer under exactly this name."),
                )
        return cls(tuple(present[column.name] for column in columns), tuple(columns))

    def read(self, read: Callable[[Raster], Array], count: int) -> Array:
        """Factors by cells. `read` takes `count` cells from a layer."""
        values = np.empty((len(self.factors), count), np.float32)
        for out, factor, column in zip(values, self.factors, self.columns, strict=True):
            out[:] = read(factor.raster)
            if (own := factor.column.classes) != column.classes:
                known, codes = {class_key(name): code for code, name in column.classes.items()}, sorted(own)
                recoded = [known.get(class_key(own[code]), _UNSEEN_CODE) for code in codes]
                out[:] = np.array([*recoded, np.nan])[np.searchsorted(codes, out)]
        return values

    def unknown_classes(self) -> dict[str, list[str]]:
        """For each factor, its classes that the model's own study did not have."""
        known = [set(map(class_key, column.classes.values())) for column in self.columns]
        return {
            own.column.name: [name for name in own.column.classes.values() if class_key(name) not in keys]
            for own, keys in zip(self.factors, known, strict=True)
        }

    def at(self, rows: Array, cols: Array) -> Array:
        return self.read(lambda raster: raster.at(rows, cols), len(rows))


def require_same_factors(stack: FactorStack, samples: Samples) -> None:
    """Rebuilt factors must give the values that a saved model was trained on, or its map would be silently wrong."""
    some = slice(None, None, max(len(samples.rows) // _CHECKED_ROWS, 1))
    stored = samples.rows.values[some].T
    found = ModelInputs.of(stack, samples.columns).at(*stack.grid.cells_at(samples.rows.x[some], samples.rows.y[some]))
    for column, before, now in zip(samples.columns, stored, found, strict=True):
        if np.isclose(now, before, 1e-3, 1e-3 * before.std()).mean() < 0.99:
            raise InputError(
                _("The factor {name} no longer has the values that the model was trained on.").format(name=column.name),
                _("Change the seed and train again, or restore the original files."),
            )


def score_grid(model: Model, inputs: ModelInputs, assessed: Raster, progress: Progress) -> IndexMap:
    def compute(tile: Window) -> Array:
        wanted = assessed.read(tile) > 0
        index, count = np.full(wanted.shape, np.nan, np.float32), int(np.count_nonzero(wanted))
        if count:
            cells = slice(None) if count == wanted.size else np.flatnonzero(wanted)
            index.reshape(-1)[cells] = model.index(
                inputs.read(lambda layer: layer.read(tile).reshape(-1)[cells], count)
            )
        return index

    return make_index_map(assessed.grid, compute, progress)
