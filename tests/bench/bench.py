#!/usr/bin/python3
"""Times tracewitness beside its peers, interleaved in one run. Arguments choose sections by name."""
import importlib
import os
import pathlib
import sys
import tempfile

from timing import CPUS, ROUNDS


def main() -> None:
    modules = [importlib.import_module(path.stem) for path in sorted(pathlib.Path(__file__).parent.glob("bench_*.py"))]
    print(f"Linux {os.uname().release}, {CPUS} CPUs; medians of {ROUNDS} rounds, with the range")
    for section in (section for module in modules for section in module.SECTIONS):
        if len(sys.argv) == 1 or section.__name__ in sys.argv:
            print(f"\n{section.__doc__}", flush=True)
            with tempfile.TemporaryDirectory(prefix="tracewitness-bench-") as folder:
                os.chdir(folder)
                section()


if __name__ == "__main__":
    main()
