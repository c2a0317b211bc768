"""What the benchmark's sections share."""
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

GETSID = "syscalls:sys_enter_getsid"
CPUS = len(os.sched_getaffinity(0))
ROUNDS = int(os.environ.get("ROUNDS", "5"))
Samples = dict[str, list[float]]


def run(command: str) -> subprocess.CompletedProcess[str]:
    shutil.rmtree("bundle", ignore_errors=True)
    done = subprocess.run(command, shell=True, text=True, capture_output=True)
    if done.returncode not in (0, 3):
        sys.exit(f"{command} failed:\n{done.stdout[:600]}{done.stderr}")
    return done


def seconds(command: str) -> float:
    shutil.rmtree("bundle", ignore_errors=True)
    began = time.perf_counter()
    run(command)
    return time.perf_counter() - began


def interleave(trials: dict[str, Callable[[], float]], rounds: int = ROUNDS) -> Samples:
    samples: Samples = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            samples[name].append(trial())
    return samples


def show(samples: Samples, unit: str) -> None:
    for name, values in samples.items():
        print(f"  {name:<44}{statistics.median(values):>10.2f} {unit:<4} ({min(values):.2f} to {max(values):.2f})")


def verdict(what: str, value: float, target: float, at_least: bool = False) -> None:
    met = value >= target if at_least else value <= target
    print(f"  {what:<44}{value:>10.3f}      target {'>=' if at_least else '<='} {target:g}: {'met' if met else 'MISSED'}")


def ratio(samples: Samples, ours: str, theirs: str) -> float:
    return statistics.median(samples[ours]) / statistics.median(samples[theirs])


def peak_mb(command: str) -> float:
    shutil.rmtree("bundle", ignore_errors=True)
    run(f"/usr/bin/time -q -f %M -o peak {command}")
    with open("peak") as peak:
        return int(peak.read()) / 1024
