"""The marked cells of a raster, as one polygon for each patch."""

import numpy as np
import shapely
from rasterio import features
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.columns import Columns
from engine.sources.rasters import RasterFile, open_raster, raster_paths
from engine.sources.values import to_number
from engine.sources.vectors import Shapes
from engine.study.inputs import LabelledSource, LayerSource

VALUE_COLUMN = "value"

_STRIP_ROWS = 512
_MAX_CODE = 2**24  # exact in float32
_COLLAR_CODES = (255, 999, 9999, 32767, 65535, 99999, _MAX_CODE)
FEW_VALUES = 9  # a raster with more numbers its events, or dates them


def read_patches(source: LabelledSource) -> Shapes:
    """Read each patch of one value above 0, or else of the source's `event_value`, with that value in a column."""
    wanted = None if source.event_value is None else to_number(source.event_value, "point")
    paths = raster_paths([source.path])
    files = [open_raster(LayerSource(path=path, layer=source.layer, crs=source.crs)) for path in paths]
    tiles = [_patches_of(file, wanted).to_crs(files[0].crs.to_wkt()) for file in files]
    geometry = np.concatenate([tile.geometry for tile in tiles])
    values = np.concatenate([tile.columns.raw(VALUE_COLUMN) for tile in tiles])
    return Shapes(geometry, _value_column(source.path.name, values), files[0].crs)


def _value_column(name: str, values: Array) -> Columns:
    return Columns(name, {VALUE_COLUMN: values}, np.arange(len(values)) + 1)


def _patches_of(file: RasterFile, wanted: float | None) -> Shapes:
    try:
        codes = _marked_codes(file, wanted)
    finally:
        file.close()
    patches = list(features.shapes(codes, codes > 0, connectivity=8, transform=file.transform))
    polygons = np.array([shapely.geometry.shape(outline) for outline, _code in patches], object)
    values = np.array([code if wanted is None else wanted for _outline, code in patches], float)
    valid = shapely.make_valid(polygons, method="structure")  # a ring touches itself where cells meet at a corner
    return Shapes(valid, _value_column(file.path.name, values), file.crs)


def _clear_collar(codes: Array) -> None:
    """Unmark an undeclared no-data value: a usual one that lies in a corner, and far above the other codes."""
    for mark in np.intersect1d(codes[[0, 0, -1, -1], [0, -1, 0, -1]], _COLLAR_CODES):
        is_mark = codes == mark
        others = np.unique(codes[(codes > 0) & ~is_mark])
        may_mark_events = mark == 255 and len(others) < FEW_VALUES  # as it does in many masks. The user is asked
        if len(others) and mark > 2 * others.max() and not may_mark_events:
            codes[is_mark] = 0


def _marked_codes(file: RasterFile, wanted: float | None) -> Array:
    """Return a code above 0 on each marked cell. A raster that is marked nearly all over maps something else."""
    codes = np.zeros((file.height, file.width), np.int32)
    for top in range(0, file.height, _STRIP_ROWS):
        strip = codes[top : top + _STRIP_ROWS]
        values = next(file.read(Window(0, top, file.width, len(strip))))
        if wanted is None:
            strip[:] = np.ceil(np.nan_to_num(values).clip(0, _MAX_CODE))
        else:
            strip[:] = values == wanted
    if wanted is None:
        _clear_collar(codes)
    if wanted is None and np.count_nonzero(codes) > codes.size / 2:
        raise InputError(
            _("Most cells of {file} are above 0, so they cannot all be events.").format(file=file.path.name),
            _("Say which value marks events (event_value), or choose another file."),
        )
    return codes
