"""The study file, and the presets that it builds on."""

import difflib
import os
import tomllib
from functools import cache, reduce
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError

from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.i18n import N_, _
from engine.study.fields import one_or_many
from engine.study.method import TrainingSettings, split_run_name
from engine.study.settings import Study, plain_settings

PRESETS = ("recommended", "alps", "rize", "lima")
MAX_STUDY_BYTES = 20 * 2**20

_IMPLIED = {"validation": ("test_from", {"split": "time"}), "classes": ("breaks", {"method": "manual"})}
_FAULTS = {
    "missing": N_("it is missing"),
    "greater_than": N_("it must be more than {gt}"),
    "greater_than_equal": N_("it must be at least {ge}"),
    "less_than": N_("it must be less than {lt}"),
    "less_than_equal": N_("it must be at most {le}"),
    "literal_error": N_("it must be one of {expected}"),
    "too_long": N_("it may hold at most {max_length} items"),
    "string_too_short": N_("it cannot be empty"),
    "int_from_float": N_("it must be a whole number"),
    "int_parsing": N_("it must be a whole number"),
    "float_parsing": N_("it must be a number"),
    "value_error": "{error}",
}


@cache
def preset_settings(name: str) -> dict[str, Any]:
    return tomllib.loads((files("resources") / "presets" / f"{name}.toml").read_text("utf-8"))


def with_preset(study: Study, name: str) -> Study:
    """The study with the preset's method. Outside the training, settings that no preset speaks of stay."""
    method, presets = Study.model_validate(preset_settings(name)), map(preset_settings, PRESETS)
    keys = {
        f"{section}.{key}"
        for preset in presets
        for section, values in preset.items()
        if section != "training"
        for key in values
    }
    changed = reduce(lambda study, key: study.set(key, method.get(key)), keys, study)
    return changed.but(training=method.training.but(max_rows=study.training.max_rows))


def preset_of(study: Study) -> str | None:
    """The preset whose models and transforms the study has, if any."""
    for name in PRESETS:
        changed = with_preset(study, name)
        if (changed.training, changed.features) == (study.training, study.features):
            return name
    return None


def read_study(path: Path) -> Study:
    name = path.name
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise ValueError(_("it is far too large"))
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            _("{file} cannot be read as a study file: {cause}.").format(file=name, cause=error),
            _("It must be TOML, saved as UTF-8. Put text in quotes, and write paths with / and decimals with a point."),
        ) from error
    try:
        study = Study.model_validate(_over_preset(settings))
    except ValidationError as error:
        raise InputError(f"{name}: {explain(error)}", _("Correct the study file.")) from error
    count = study.classes.class_count
    for key, own in study.legend:
        if len(own) not in (0, count) and not study.map.model_from:
            raise InputError(
                _("{file}: legend.{key} needs one entry for each of the {count} classes.").format(
                    file=name, key=key, count=count
                ),
                _("Correct the study file."),
            )
    return study.with_paths(lambda relative: Path(os.path.normpath(path.absolute().parent / relative)))


def write_study(study: Study, path: Path) -> None:
    settings = plain_settings(study, lambda file: relative_path(file, path.absolute().parent))
    with replacing(path) as partial:
        partial.write_text(tomli_w.dumps(settings), "utf-8")


def relative_path(path: Path, folder: Path) -> str:
    """Absolute where Windows has the two on different drives."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _over_preset(settings: dict[str, Any]) -> dict[str, Any]:
    settings = dict(settings)
    name = str(settings.pop("preset", PRESETS[0])).strip().lower()
    if name not in PRESETS:
        raise InputError(
            _("{name} cannot be {value}.").format(name="preset", value=name),
            _("Choose one of: {names}.").format(names=", ".join(PRESETS)),
        )
    merged = preset_settings(name)
    for section, (key, implied) in _IMPLIED.items():
        if isinstance(own := settings.get(section), dict) and own.get(key):
            settings[section] = implied | own
    if isinstance(training := settings.get("training"), dict):
        preset_runs = merged.get("training", {}).get("runs", TrainingSettings().runs)
        settings = settings | {"training": _with_runs(training, preset_runs)}
    return _merged(merged, settings)


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _with_runs(training: dict[str, Any], preset_runs: list[str]) -> dict[str, Any]:
    """Turn `models` and `optimizers` into `runs`. Whichever is left out comes from the preset."""
    training = dict(training)
    models, optimizers = training.pop("models", None), training.pop("optimizers", None)
    if models is None and optimizers is None:
        return training
    if "runs" in training:
        raise InputError(_("[training] has both runs and models or optimizers."), _("Keep one of the two forms."))
    pairs = [split_run_name(run) for run in preset_runs]
    runs = []
    for model in one_or_many([model for model, _optimizer in pairs] if models is None else models):
        usual = [optimizer for known, optimizer in pairs if known == str(model).strip().lower()]
        chosen = usual if optimizers is None else one_or_many(optimizers)
        runs += [f"{str(optimizer).strip()}-{str(model).strip()}" for optimizer in chosen or ["none"]]
    return training | {"runs": list(dict.fromkeys(runs))}


def explain(error: ValidationError, with_keys: bool = True) -> str:
    """The first few faults of some settings, in the user's words."""
    lines = []
    for fault in error.errors()[: 5 if with_keys else 1]:
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            line = _("The key {key} is unknown.").format(key=key)
            for guess in difflib.get_close_matches(str(fault["loc"][-1]).lower(), _known_keys(Study), 1):
                line += " " + _("Did you mean {key}?").format(key=guess)
        else:
            known = _FAULTS.get(fault["type"])
            cause = _(known).format(**fault.get("ctx", {})) if known else fault["msg"]
            value = "" if fault["type"] == "missing" else f" = {str(fault['input'])[:60]}"
            line = f"{key}{value}: {cause}." if with_keys else cause
        lines.append(line)
    return " ".join(lines)


def _known_keys(kind: Any) -> set[str]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = kind.model_fields
        return {"preset", "models", "optimizers", *fields}.union(
            *(_known_keys(field.annotation) for field in fields.values())
        )
    return set().union(*map(_known_keys, get_args(kind)))
