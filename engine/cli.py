"""The command line."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import engine
from engine.core.errors import InputError
from engine.core.i18n import LANGUAGES, _, set_language
from engine.core.progress import Progress

COMMANDS = ("run", "example", "selftest")
USER_ERROR = 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "versant", description=_("Without a command, or with a project file, Versant opens its window.")
    )
    parser.add_argument("--version", action="version", version=engine.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help=_("run a study file or a project"))
    run.add_argument("study", type=Path, metavar="STUDY.toml|PROJECT.versant")
    run.add_argument(
        "--until", choices=("factors", "samples", "training", "map"), default="map", help=_("the last step to run")
    )
    example = commands.add_parser("example", help=_("write the practice study"))
    for command in (run, example):
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help=_("the folder to write to"))
    selftest = commands.add_parser("selftest", help=_("check this installation"))
    for command in (run, example, selftest):
        command.add_argument("--language", choices=LANGUAGES, default="en", help=_("of the messages and the report"))
    return parser


class _Printer:
    """A line for each new activity, and one every few seconds within a long one."""

    def __init__(self) -> None:
        self._text, self._printed_at = "", 0.0

    def __call__(self, fraction: float, text: str) -> None:
        if text and (text != self._text or time.monotonic() > self._printed_at + 5):
            self._text, self._printed_at = text, time.monotonic()
            print(f"{fraction:4.0%} {text}", file=sys.stderr, flush=True)


def _run(path: Path, folder: Path, until: str) -> None:
    from engine.core.cache import prune
    from engine.workflow.batch import run_to_folder
    from engine.workflow.opening import open_any

    runner = run_to_folder(open_any(path)[0], folder, until, Progress(_Printer()))
    for notice in runner.plan.results.notices():
        print(_("Warning: {text}").format(text=notice), file=sys.stderr)
    print(_("The results are in {folder}.").format(folder=folder), file=sys.stderr)
    prune()


def _example(folder: Path) -> None:
    from engine.practice.study import write_practice_study

    print(write_practice_study(folder))


def main(arguments: Sequence[str], selftest: Callable[[], None]) -> int:
    """The selftest opens the window, which the engine knows nothing of."""
    options = _parser().parse_args(arguments)
    set_language(options.language)
    try:
        if options.command == "run":
            _run(options.study, options.out, options.until)
        elif options.command == "example":
            _example(options.out)
        else:
            selftest()
    except InputError as error:
        print(error, file=sys.stderr)
        return USER_ERROR
    except KeyboardInterrupt:
        return 130
    return 0
