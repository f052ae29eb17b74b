"""Runs the named benchmarks, or all of them: `python3 build/dev.py bench [NAME...]`."""

import importlib
import sys
from pathlib import Path

import engine  # noqa: F401  (prepares the environment before any library loads)

if __name__ == "__main__":
    known = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))
    wanted = sys.argv[1:]
    if not wanted:
        wanted = known
    if set(wanted) - set(known):
        sys.exit(f"The benchmarks are: {', '.join(known)}")
    for name in wanted:
        benchmark = importlib.import_module(f"tests.benchmarks.bench_{name}")
        for row in benchmark.run():
            print(row, flush=True)
