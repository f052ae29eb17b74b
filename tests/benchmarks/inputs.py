"""The inputs of the benchmarks: Wasatch's DEM, 17 factors made from it, and samples with a planted rule."""

import numpy as np

from engine.core.progress import SILENT
from engine.core.raster import make_raster
from engine.factors.area import build_area
from engine.factors.records import Column, Factor
from engine.factors.stack import build_factors
from engine.factors.terrain import TERRAIN
from engine.samples.drawing import draw_cells, read_cells
from engine.samples.records import EventTally, Samples
from engine.samples.splits import LabelledRows, split_at_random
from engine.study.method import ValidationSettings
from engine.study.settings import Study
from tests.benchmarks.harness import SHARED_DATA

WASATCH = SHARED_DATA / "wasatch"


def seventeen_factors(dem):
    """Returns fourteen terrain factors and three smooth fields, all numbers, so that a model has exactly 17 inputs."""
    names = [name for name in TERRAIN if name not in ("aspect", "flow_direction", "broad_slope")]
    study = Study.model_validate({"area": {"dem": dem}, "terrain": {"derive": names}})
    area = build_area(study.area, None, SILENT)
    stack = build_factors(study, area, SILENT)

    def field(wavelength_cells):
        def compute(tile):
            rows, cols = (np.arange(*axis) / wavelength_cells for axis in tile.toranges())
            return np.sin(rows[:, None] + np.cos(1.7 * cols)) + area.dem.read(tile) / 900

        column = Column(name=f"field {wavelength_cells}", kind="continuous")
        return Factor(column=column, raster=make_raster(area.grid, compute))

    fields = [field(wavelength_cells) for wavelength_cells in (60, 150, 400)]
    gap_cells = stack.gap_cells | {field.column.name: 0 for field in fields}
    return stack.but(factors=(*stack.factors, *fields), gap_cells=gap_cells)


def planted_samples(stack, count):
    """Returns as many events as non-events, which a good model tells apart with an accuracy of about 0.8."""
    rng = np.random.default_rng(0)
    cells = read_cells(stack, *draw_cells(stack.assessed, np.array([count]), rng))
    ranks = cells.values.argsort(axis=0).argsort(axis=0) / count - 0.5
    signal = ranks @ rng.normal(size=ranks.shape[1]) + 4 * ranks[:, 0] * ranks[:, 1] + np.sin(6 * ranks[:, -1])
    noisy = signal / signal.std() + 0.65 * rng.normal(size=count)
    is_event = noisy > np.median(noisy)
    group = np.arange(count)
    split = split_at_random(LabelledRows(is_event, group, count), ValidationSettings(), 0)
    return Samples(
        columns=stack.columns,
        rows=cells,
        is_event=is_event,
        event_weight=is_event,
        group=group,
        is_test=split.is_test,
        folds=split.folds,
        split="random",
        is_random_test=split.is_random_test,
        area=None,
        spare=None,
        surveyed=None,
        area_nearest_row=np.zeros(0, int),
        events=EventTally(x=[], y=[], status=[]),
    )


def balakot():
    """Returns the study of Balakot's landslides."""
    folder = SHARED_DATA / "balakot"
    factors = [
        {"name": "geology", "path": folder / "Geology.shp", "kind": "categorical", "field": "Formation"},
        {"name": "land cover", "path": folder / "Landcover.shp", "kind": "categorical", "field": "LANDCOVE_G"},
        {"name": "faults", "path": folder / "Confirmed_faults.shp", "kind": "distance"},
    ]
    inventory = {"path": folder / "landslides.shp", "date": "Year_obs"}
    return Study(name="Balakot", area={"dem": folder / "AW3D30.tif"}, inventory=inventory, factors=factors)


def wasatch():
    """Returns the study of Wasatch's avalanche paths."""
    return Study(
        name="Wasatch",
        hazard="avalanche",
        area={"dem": WASATCH / "dem_tiles"},
        inventory=WASATCH / "AvalanchePaths.shp",
    )
