"""The presets: our recommended method, and those of the three papers."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from engine.study.settings import Study

PRESETS = ("recommended", "alps", "rize", "lima")


@cache
def preset_settings(name: str) -> dict[str, Any]:
    """Returns a preset as the tables of a study file."""
    return tomllib.loads((files("resources") / "presets" / f"{name}.toml").read_text("utf-8"))


def with_preset(study: Study, name: str) -> Study:
    """Returns the study with a preset's method. Outside the training, settings that no preset speaks of stay.

    So do breaks that were frozen or typed in: they are what lets one edition be compared with the next.
    """
    method = Study.model_validate(preset_settings(name))
    classes = study.classes
    for key in _keys_of_presets():
        study = study.set(key, method.get(key))
    if classes.method == "manual":
        study = study.but(classes=classes)
    return study.but(training=method.training.but(max_rows=study.training.max_rows))


def preset_of(study: Study) -> str | None:
    """Returns the name of the preset whose models and transforms the study has, if any."""
    for name in PRESETS:
        changed = with_preset(study, name)
        if changed.training == study.training and changed.features == study.features:
            return name
    return None


def _keys_of_presets() -> set[str]:
    keys: set[str] = set()
    for name in PRESETS:
        for section, values in preset_settings(name).items():
            if section != "training":
                keys.update(f"{section}.{key}" for key in values)
    return keys
