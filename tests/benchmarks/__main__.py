"""Runs the named benchmarks, or all of them: `python3 build/dev.py bench [NAME...]`."""

import importlib
import sys
from pathlib import Path

import engine  # noqa: F401  (prepares the environment before any library loads)

if __name__ == "__main__":
    known = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"The benchmarks are: {', '.join(known)}")
    for name in sys.argv[1:] or known:
        for row in importlib.import_module(f"tests.benchmarks.bench_{name}").run():
            print(row, flush=True)
