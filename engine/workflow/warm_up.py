"""Loads the learning libraries ahead of need, while the user is still choosing files."""

import importlib


def warm_up() -> None:
    for name in ("sklearn.linear_model", "sklearn.ensemble", "lightgbm"):
        importlib.import_module(name)
