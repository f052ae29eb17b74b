"""Versant's methods, free of Qt. The window and the command line both call `engine.workflow`."""

from engine.core.environment import prepare_environment

__version__ = "0.2.0"

prepare_environment()
