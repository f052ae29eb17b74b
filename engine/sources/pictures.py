"""Pictures of the ground, such as orthophotos and scanned maps: telling them from data, and reading their colours."""

import math
import re
from dataclasses import dataclass

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from engine.core.kernels import kernel
from engine.core.records import Array
from engine.sources.rasters import RasterFile, open_raster, raster_paths
from engine.sources.values import name_words
from engine.study.inputs import LayerSource, Source

_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_PICTURE_NAME = r"ortho|orto|\bscan|aerial|photo|foto|basemap|hillshade|\btopo(\d|\b)|\bdrg\b"
_MOST_CLASSES = 64  # CORINE has 44
_PAPER_LEVEL = 235
_PATCH_PX = 128


def open_pictures(source: Source) -> list[RasterFile]:
    """Return the file of a picture, or its tiles."""
    return [open_raster(LayerSource(**dict(source.but(path=path)))) for path in raster_paths([source.path])]


def is_picture(source: Source) -> bool:
    """Tell a picture from a raster of heights, numbers or classes."""
    first_tile = raster_paths([source.path])[0]
    file = open_raster(LayerSource(**dict(source.but(path=first_tile)), band=(1,)))
    is_named_so = re.search(_PICTURE_NAME, " ".join(name_words(source.path.stem))) is not None
    try:
        with file.borrow() as dataset:
            if file.driver in ("MBTiles", "JPEG") or set(_RGB) <= set(dataset.colorinterp):
                return True
            if file.band_count in (3, 4):
                return file.driver != "netCDF" and dataset.dtypes[0] in ("uint8", "uint16")
            if file.has_palette:
                return is_named_so or _is_scanned(dataset)
            return is_named_so and file.holds_bytes and file.band_count == 1
    finally:
        file.close()


def _is_scanned(dataset: rasterio.DatasetReader) -> bool:
    """Land cover has a palette too. But a scan has many colours, or thin ink on white paper."""
    patches = _patches(dataset, [1])[:, 0]
    codes, counts = np.unique(patches, return_counts=True)
    commonest = int(codes[counts.argmax()])
    is_paper = commonest != dataset.nodata and min(dataset.colormap(1).get(commonest, (0,))[:3]) >= _PAPER_LEVEL
    is_ink = patches != commonest
    is_stroke = is_ink[..., 2:-2] & ~(is_ink[..., :-4] & is_ink[..., 4:])
    return len(codes) > _MOST_CLASSES or bool(is_paper and is_stroke.sum() > 0.6 * is_ink.sum())


def _patches(dataset: rasterio.DatasetReader, bands: list[int]) -> Array:
    """Read sixteen patches, since a preview of a large file with no overviews would unpack all of it."""
    height = min(_PATCH_PX, dataset.height)
    width = min(_PATCH_PX, dataset.width)
    shares = (0.1, 0.35, 0.65, 0.9)
    tops = [int(share * (dataset.height - height)) for share in shares]
    lefts = [int(share * (dataset.width - width)) for share in shares]
    return np.array([dataset.read(bands, window=Window(left, top, width, height)) for top in tops for left in lefts])


@dataclass(frozen=True)
class Colouring:
    """Says how a picture's numbers become colours."""

    bands: list[int]  # red, green and blue, or a single one
    palette: Array | None  # packed RGBA for each code
    stretch: tuple[float, float] | None  # the values of black and of white, unless they are 0 and 255

    @classmethod
    def of(cls, file: RasterFile) -> "Colouring":
        """Return a file's own colours. All bands are stretched alike, which keeps the hues."""
        with file.borrow() as dataset:
            if file.has_palette:
                table = np.zeros((2**16, 4), np.uint8)
                colour_of_code = dataset.colormap(1)
                table[list(colour_of_code)] = list(colour_of_code.values())
                return cls([1], table.view(np.uint32)[:, 0], None)
            bands = [1, 2, 3] if file.band_count >= 3 else [1]
            if set(_RGB) <= set(dataset.colorinterp):
                bands = [dataset.colorinterp.index(colour) + 1 for colour in _RGB]
            if file.holds_bytes:
                return cls(bands, None, None)
            values = _patches(dataset, bands)
            known = values[np.isfinite(values) & (values != dataset.nodata)]
        low, high = np.quantile(known, [0.01, 0.99]).tolist() if len(known) else (0, 1)
        if len(bands) == 3:
            low = 0
            high = 255 if 1.5 < high <= 255 else high
        return cls(bands, None, (low, high if high > low else low + 1))

    def read(self, file: RasterFile, window: Window, step: int = 1) -> Array:
        """Return packed RGBA for every step-th pixel of a window. Gaps are 0."""
        if file.is_transposed:
            turned = Window(window.row_off, window.col_off, window.height, window.width)
            return np.ascontiguousarray(self._read_as_stored(file, turned, step).T)
        return self._read_as_stored(file, window, step)

    def _read_as_stored(self, file: RasterFile, window: Window, step: int) -> Array:
        shape = (math.ceil(window.height / step), math.ceil(window.width / step))
        alpha = np.full(shape, 255, np.uint8)
        with file.borrow() as dataset:
            values = dataset.read(self.bands, window=window, out_shape=(len(self.bands), *shape))
            if self.palette is None:
                pixels = _packed(self._as_bytes(values))
            else:
                pixels = self.palette[values[0]]
                alpha[:] = pixels >> 24
            if file.band_count < dataset.count:
                alpha[:] = dataset.read(dataset.count, window=window, out_shape=shape).clip(0, 255)
            elif MaskFlags.per_dataset in dataset.mask_flag_enums[0]:
                alpha[:] = dataset.read_masks(1, window=window, out_shape=shape)
            if dataset.nodata is not None:
                alpha *= (values != dataset.nodata).any(axis=0)
        if values.dtype.kind == "f":
            alpha *= np.isfinite(values[0])
        _set_alpha(pixels.reshape(-1), alpha.reshape(-1))
        return np.asarray(pixels)

    def _as_bytes(self, values: Array) -> Array:
        if self.stretch is None:
            return values.astype(np.uint8, copy=False)
        low, high = self.stretch
        levels = (values.clip(low, high).astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
        return np.asarray(np.nan_to_num(levels + 0.5).astype(np.uint8))


@kernel
def _packed(levels: Array) -> Array:
    """Return the packed colours of three bands of bytes, or the greys of one."""
    pixels = np.empty(levels.shape[1:], np.uint32)
    for row in range(len(pixels)):
        red = levels[0, row]
        green = levels[len(levels) // 2, row]
        blue = levels[len(levels) - 1, row]
        line = pixels[row]
        for col in range(len(line)):
            line[col] = np.int64(red[col]) | np.int64(green[col]) << 8 | np.int64(blue[col]) << 16
    return pixels


@kernel
def _set_alpha(pixels: Array, alpha: Array) -> None:
    """Give packed pixels their opacity. A clear one becomes 0."""
    for index in range(len(pixels)):
        pixel = np.int64(pixels[index]) & 0xFFFFFF | np.int64(alpha[index]) << 24
        pixels[index] = pixel if alpha[index] else 0
