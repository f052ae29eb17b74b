"""A study: one frozen value that holds every setting."""

from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from engine.core.records import fields_of, find_all
from engine.study.fields import Section, setting
from engine.study.inputs import MAX_FACTORS, AreaSettings, FactorSettings, InventorySettings, Source, TableSettings
from engine.study.method import (
    FeatureSettings,
    Hazard,
    SamplingSettings,
    TerrainSettings,
    TrainingSettings,
    ValidationSettings,
)
from engine.study.products import (
    CheckSettings,
    ClassSettings,
    DistrictSettings,
    EvaluationSettings,
    ExposureSettings,
    LegendSettings,
    MapSettings,
    ReachSettings,
    ReportSettings,
    ScenarioSettings,
    ZoningSettings,
)


class Study(Section):
    name: str = setting("", "Name of the study", max_length=200)
    hazard: Hazard = setting("landslide", "Hazard")
    seed: int = setting(0, "Seed", "The same seed gives the same samples, folds and map.", ge=0, lt=2**31)

    area: AreaSettings = AreaSettings()
    inventory: InventorySettings | None = setting(None, "Inventory")
    factors: tuple[FactorSettings, ...] = setting((), "Factors", max_length=MAX_FACTORS)
    table: TableSettings | None = setting(None, "Table of samples")

    terrain: TerrainSettings = TerrainSettings()
    sampling: SamplingSettings = SamplingSettings()
    validation: ValidationSettings = ValidationSettings()
    features: FeatureSettings = FeatureSettings()
    training: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    map: MapSettings = MapSettings()
    classes: ClassSettings = ClassSettings()
    legend: LegendSettings = LegendSettings()
    reach: ReachSettings = ReachSettings()
    zoning: ZoningSettings = ZoningSettings()
    scenarios: tuple[ScenarioSettings, ...] = setting((), "Scenarios", max_length=100)
    districts: DistrictSettings | None = setting(None, "Districts")
    exposure: ExposureSettings = ExposureSettings()
    check: CheckSettings = CheckSettings()
    overlays: tuple[Source, ...] = setting((), "Your own layers")
    report: ReportSettings = ReportSettings()

    def get(self, key: str) -> Any:
        """The value at a dotted key, such as `area.dem` or `factors.0.name`."""
        return reduce(_child, key.split("."), self)

    def set(self, key: str, value: Any) -> "Study":
        """A checked copy with another value at a dotted key."""
        return _replaced(self, key.split("."), value)

    def only(self, keys: Iterable[str]) -> "Study":
        """A copy in which everything but these keys is at its default."""
        return reduce(lambda study, key: study.set(key, self.get(key)), keys, Study())

    def paths(self) -> list[Path]:
        return list(dict.fromkeys(find_all(self, Path)))

    def with_paths(self, change: Callable[[Path], Path]) -> "Study":
        return Study.model_validate(plain_settings(self, change))


def without_lost_names(study: Study) -> Study:
    """For the window, where a setting that is for a removed factor, run or class could no longer be reached."""
    if study.map.model not in study.training.all_runs:
        study = study.set("map.model", None)
    count = study.classes.class_count
    if not study.map.model_from:  # the highest classes keep their names and actions
        texts = {key: (("",) * count + own)[-count:] for key, own in study.legend if own and key != "colours"}
        study = study.but(legend=texts | {"colours": study.legend.colours * (len(study.legend.colours) == count)})
    if study.table:
        return study
    names, features = {*study.terrain.names(study.hazard), *(factor.name for factor in study.factors)}, study.features
    groups = {
        group: kept for group, own in features.groups.items() if (kept := [name for name in own if name in names])
    }
    study = study.but(
        features=features.but(exclude=[name for name in features.exclude if name in names], groups=groups)
    )
    return study if study.sampling.strata in names else study.set("sampling.strata", None)


def with_crs(study: Study, file_name: str, crs: str) -> Study:
    """The study with this CRS set wherever it reads a file of that name."""

    def names_it(path: Path) -> bool:
        return path.name == file_name or (path / file_name).exists()

    def changed(value: Any) -> Any:
        if isinstance(value, Section):
            own = {"crs": crs} if isinstance(value, Source) and names_it(value.path) else {}
            return value.but(**{name: changed(item) for name, item in fields_of(value).items()} | own)
        return tuple(map(changed, value)) if isinstance(value, tuple) else value

    return changed(study.set("area.dem_crs", crs) if any(map(names_it, study.area.dem)) else study)


def plain_settings(value: Any, path_as: Callable[[Path], Any]) -> Any:
    """Settings as dicts and lists, without the unset ones."""
    if isinstance(value, BaseModel):
        value = fields_of(value)
    if isinstance(value, dict):
        return {name: plain_settings(item, path_as) for name, item in value.items() if item is not None}
    if isinstance(value, tuple):
        return [plain_settings(item, path_as) for item in value]
    return path_as(value) if isinstance(value, Path) else value


def chosen_settings(value: Any) -> Any:
    """Only what differs from the defaults, so that a setting which a later version adds changes no key."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        return {
            name: chosen_settings(item)
            for name, item in sorted(fields_of(value).items())
            if item != fields[name].default
        }
    return [chosen_settings(item) for item in value] if isinstance(value, tuple) else value


def _child(parent: Any, name: str) -> Any:
    return parent[int(name)] if isinstance(parent, tuple) else getattr(parent, name)


def _replaced(parent: Any, names: list[str], value: Any) -> Any:
    name, *deeper = names
    if deeper:
        value = _replaced(_child(parent, name), deeper, value)
    if isinstance(parent, tuple):
        return (*parent[: int(name)], value, *parent[int(name) + 1 :])
    return parent.but(**{name: value})
