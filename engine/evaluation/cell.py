"""What the map says of one place, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.raster import Raster
from engine.evaluation.explanation import explain
from engine.factors.records import Column
from engine.maps.scoring import ModelInputs


@dataclass(frozen=True)
class PlaceCard:
    class_code: int  # 0 where it is not assessed
    zoning_code: int
    index: float
    factors: list[tuple[Column, float, float]]  # each with its value and its SHAP value, the weightiest first


def describe_place(found: Any, x: float, y: float) -> PlaceCard | None:
    """`found` is a `Results` with at least its factors. None off the grid."""
    rows, cols = found.factors.grid.cells_at(np.array([x]), np.array([y]))
    if rows[0] < 0:
        return None

    def at(raster: Raster | None, otherwise: float = 0) -> float:
        return float(raster.at(rows, cols)[0]) if raster else otherwise

    index = at(found.surface and found.surface.raster, np.nan)
    parts = {}
    if found.delivered and not np.isnan(index):
        values = ModelInputs.of(found.factors, found.samples.columns).at(rows, cols).T
        contributions = explain(found.delivered.model, values, found.samples).contributions[0]
        parts = {column.name: part for column, part in zip(found.samples.columns, contributions, strict=True)}
    factors = [(own.column, at(own.raster), parts.get(own.column.name, np.nan)) for own in found.factors.factors]
    class_code, zoning_code = (
        int(at(found.classes and found.classes.map.raster)),
        int(at(found.zoning and found.zoning.raster)),
    )
    return PlaceCard(class_code, zoning_code, index, sorted(factors, key=lambda own: -np.nan_to_num(abs(own[2]))))
