"""Which results of a format 1 project were done.

Format 1 says so only through keys, which left out the settings that were at their defaults. So this file holds that
version's defaults and steps. They must never change.
"""

import hashlib
import json

from engine.core.archive import Json

# For each section, its defaults other than "unset". An empty table stands for a section that is always there.
_DEFAULTS: dict[str, Json] = {
    "": {
        "name": "",
        "hazard": "landslide",
        "seed": 0,
        "area": {},
        "factors": [],
        "terrain": {},
        "sampling": {},
        "validation": {},
        "features": {},
        "training": {},
        "evaluation": {},
        "map": {},
        "classes": {},
        "legend": {},
        "reach": {},
        "zoning": {},
        "scenarios": [],
        "exposure": {},
        "check": {},
        "overlays": [],
        "report": {},
    },
    "area": {"dem": [], "band": 1},
    "area.boundary": {},
    "area.surveyed": {},
    "inventory": {"types": []},
    "inventory.non_events": {},
    "factors": {"band": [], "months": [], "kind": "continuous", "unit": "", "gaps": "not_assessed"},
    "table": {"categorical": [], "ignore": []},
    "terrain": {"tpi_radius_m": 300.0, "drainage_km2": 0.1, "wind_from_deg": 270.0, "wind_distance_m": 300.0},
    "sampling": {"max_cells": 10, "ratio": 1.0, "min_slope_deg": 0.0, "max_slope_deg": 90.0},
    "validation": {"split": "spatial", "folds": 5, "random_test_share": 0.3},
    "features": {
        "exclude": [],
        "correlation_limit": 0.8,
        "vif_limit": 5.0,
        "drop_collinear": False,
        "scaling": "standard",
        "pca": False,
        "pca_variance": 0.65,
        "binning": "none",
        "bins": 5,
        "manual_bins": {},
        "encoding": "one_hot",
        "groups": {},
    },
    "training": {
        "runs": ["lr", "gam", "rf", "pso-sgb", "ensemble"],
        "members": [],
        "objective": "auc",
        "population": 10,
        "generations": 6,
        "generations_reached": {},
        "params": {},
        "ranges": {},
        "pso": {},
        "gsa": {},
        "cs": {},
    },
    "training.pso": {"cognitive": 2.8, "social": 1.45, "inertia": 0.3, "max_velocity": 0.9},
    "training.gsa": {"gravity": 50.0, "decay": 20.0, "masses": 20},
    "training.cs": {"abandoned_share": 0.25, "step": 1.0},
    "evaluation": {"threshold": 0.5, "sloping_deg": 10.0, "explained_rows": 500},
    "map": {"refit": True},
    "classes": {"method": "event_share", "count": 5, "shares": [], "breaks": []},
    "legend": {"names": [], "colours": [], "actions": []},
    "reach": {"enabled": True, "fit": False, "source_classes": 2},
    "zoning": {"min_area_ha": 0.5, "corrections": []},
    "zoning.corrections": {},
    "scenarios": {"weight": 0.25, "form": "sum", "group": "", "ratings": {}, "own_breaks": False},
    "scenarios.trigger": {"band": [], "months": []},
    "districts": {},
    "exposure": {},
    "exposure.buildings": {},
    "exposure.roads": {},
    "exposure.population": {"band": [], "months": []},
    "check": {"official_order": []},
    "check.events": {"types": []},
    "check.events.non_events": {},
    "check.official_map": {"band": [], "months": []},
    "check.earlier_edition": {"band": [], "months": []},
    "overlays": {},
    "report": {"author": "", "organisation": "", "edition": "1", "status": "draft", "sources": "", "paper": "a4"},
}
_PATH_KEYS = ("path", "dem", "model_from")

_FITTING = "seed features training.max_rows"
_GRID = "area.dem area.boundary area.crs area.cell_size_m area.dem_crs area.band area.nodata area.height_unit"
# The settings and the needs of each step.
_STEPS = {
    "area": (_GRID, ""),
    "inventory": ("inventory", "area"),
    "factors": ("hazard terrain factors", "area"),
    "samples": ("hazard seed sampling validation table area.surveyed area.boundary", "area inventory factors"),
    "training": ("seed features training", "samples"),
    "scores": ("seed evaluation.threshold evaluation.sloping_deg", "samples training"),
    "area_scores": ("", "samples training"),
    "importance": (_FITTING, "samples training"),
    "delivered": (f"{_FITTING} map", "samples training"),
    "explanation": ("map.model evaluation.explained_rows", "samples training"),
    "surface": ("", "factors samples delivered"),
    "classes": ("classes", "area samples training delivered surface"),
    "captures": ("classes", "samples training area_scores delivered surface classes"),
    "zones": ("zoning.min_area_ha", "classes"),
    "reach": ("hazard reach zoning.corrections", "area inventory factors classes zones"),
    "zoning": ("hazard reach.source_classes zoning", "area inventory factors classes zones reach"),
    "scenarios": ("scenarios", "area surface classes"),
    "districts": ("districts", "classes zoning scenarios"),
    "exposure": ("exposure", "area classes reach"),
    "trust": (_FITTING, "factors samples training importance delivered classes"),
    "check": ("hazard seed sampling.cells sampling.max_cells check", "area inventory surface classes"),
}
_TABLE_STEPS = ("samples", "training", "scores", "importance", "explanation")
_LENDER = "map.model_from"
_BORROWING_STEPS = {
    "factors": (f"hazard factors {_LENDER}", "area"),
    "samples": (_LENDER, ""),
    "training": (_LENDER, ""),
    "delivered": (_LENDER, ""),
    "explanation": (_STEPS["explanation"][0], "samples training delivered"),
    **{name: (_LENDER, _STEPS[name][1]) for name in ("surface", "classes", "importance", "trust")},
}


def done_steps(header: Json) -> set[str]:
    """Returns the steps whose stored key is the one that the stored settings and fingerprints give."""
    steps = _steps_of(header["study"])
    keys: dict[str, str] = {}
    for name, (settings, needs) in steps.items():
        chosen = _chosen(_only(header["study"], settings.split()), "", header["inputs"])
        need_keys = [keys[need] for need in needs.split() if need in steps]
        keys[name] = hashlib.sha256(json.dumps([name, 1, chosen, need_keys]).encode()).hexdigest()[:32]
    return {name for name, key in keys.items() if header["keys"].get(name) == key}


def _steps_of(study: Json) -> dict[str, tuple[str, str]]:
    if "table" in study:
        return {name: _STEPS[name] for name in _TABLE_STEPS}
    is_borrowing = "model_from" in study["map"]
    has_step = {
        "inventory": "inventory" in study,
        "captures": not is_borrowing,
        "reach": study["reach"]["enabled"] and study["area"]["dem"],
        "scenarios": study["scenarios"],
        "districts": "districts" in study,
        "exposure": study["exposure"],
        "check": study["check"].keys() - {"official_order"},
    }
    steps = {name: step for name, step in _STEPS.items() if has_step.get(name, True)}
    if is_borrowing:
        steps |= _BORROWING_STEPS
    if not study["area"]["dem"]:
        steps["area"] = (f"{_GRID} factors", "")
    return steps


def _only(study: Json, keys: list[str]) -> Json:
    part: Json = {}
    for key in keys:
        section, _dot, name = key.partition(".")
        if not name and section in study:
            part[section] = study[section]
        elif name and name in study[section]:
            part.setdefault(section, {})[name] = study[section][name]
    return part


def _chosen(section: Json, place: str, fingerprints: dict[str, str]) -> Json:
    """What differs from the defaults, in the order of the names, with fingerprints for paths."""
    if isinstance(section, list):
        return [_chosen(item, place, fingerprints) for item in section]
    defaults = _DEFAULTS[place]
    chosen = {}
    for name, value in sorted(section.items()):
        inner_place = f"{place}.{name}".lstrip(".")
        if inner_place in _DEFAULTS:
            value = _chosen(value, inner_place, fingerprints)
        elif name in _PATH_KEYS and isinstance(value, list):
            value = [fingerprints.get(path) for path in value]
        elif name in _PATH_KEYS:
            value = fingerprints.get(value)
        if name not in defaults or value != defaults[name]:
            chosen[name] = value
    return chosen
