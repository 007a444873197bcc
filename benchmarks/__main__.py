"""Runs the benchmarks, or those named, and prints their tables: `python -m benchmarks [name ...]`."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy loads
os.environ.setdefault("OMP_NUM_THREADS", "1")

import platform
import sys
from importlib import import_module

SPEED = ("reliability", "engine_speed", "signal_speed", "scaling", "reading", "genes", "command")
APP = ("app.start", "app.sliders", "app.large_data", "app.viewers")
STATISTICS = (
    "accuracy",
    "simulation",
    "probabilities",
    "traps",
    "rejection",
    "cohorts",
    "signature",
    "survival",
    "subtypes",
)
ALL = (*SPEED, *APP, *STATISTICS)

if __name__ == "__main__":
    print(f"{platform.platform(terse=True)}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    for name in sys.argv[1:] or ALL:
        if name not in ALL:
            sys.exit(f"The benchmarks are: {', '.join(ALL)}.")
        print(f"## {name}\n", flush=True)
        import_module(f"benchmarks.{name}").main()
