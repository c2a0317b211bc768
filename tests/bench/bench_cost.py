"""`overhead` beside measurements that share nothing with it, and the time that it and `qualify` take."""
import json
import os
import pathlib
import statistics
from typing import Any

from timing import GETSID, ROUNDS, Samples, interleave, run, seconds, show, verdict

EVENTS = ["task:task_rename", "sched:sched_switch", "raw_syscalls:sys_enter", "kmem:kmalloc", "signal:signal_generate",
          "syscalls:sys_enter_getppid"]
CALLS = 20_000
PAIRS = 10


def overhead(flags: str) -> Any:
    return json.loads(run(f"tracewitness overhead --json {flags}").stdout)


def loop(event: str, calls: int) -> str:
    return f"fire {event.split(':')[1].removesuffix('_getppid')} {calls}"


def switched(event: str) -> float:
    """Times the loop with the event off and on in a plain instance, and divides by the ring's own count."""
    instance = pathlib.Path(f"/sys/kernel/tracing/instances/bench-{os.getpid()}")
    enable = instance / "events" / event.replace(":", "/") / "enable"

    def written() -> int:
        lines = (instance / f"per_cpu/cpu{os.sysconf('SC_NPROCESSORS_ONLN') - 1}/stats").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(("entries:", "overrun:")))

    def pair() -> tuple[int, int, int]:
        off, before = int(run(loop(event, CALLS)).stdout), written()
        enable.write_text("1")
        on = int(run(loop(event, CALLS)).stdout)
        enable.write_text("0")
        return off, on, written() - before

    instance.mkdir()
    try:
        (instance / "trace_clock").write_text("mono")
        # The best of each, since a shared machine only ever adds time and records.
        off, on, records = (min(column) for column in zip(*(pair() for _ in range(PAIRS))))
        return float((on - off) / records)
    finally:
        instance.rmdir()


def estimated(event: str) -> float:
    report = overhead(f"--mode overwrite -b 1408 -e {event} -- {loop(event, CALLS * PAIRS)}")
    return float(report["events"][0]["cost_ns"]["estimate"])


def accuracy() -> None:
    """Nanoseconds for each record: `overhead` beside timing the loop with the event off and on"""
    for event in EVENTS:
        samples = interleave({f"{event}, overhead": lambda: estimated(event), "off and on": lambda: switched(event)})
        show(samples, "ns")
        verdict("error", abs(statistics.median(ours / theirs for ours, theirs in zip(*samples.values())) - 1), 0.25)


def slowdown() -> None:
    """The slowdown that `overhead --runs` predicts and measures, and what it claims with nothing to record"""
    samples: Samples = {"predicted": [], "measured": []}
    for _ in range(ROUNDS):
        report = overhead(f"--runs 5 -e {GETSID} -- load -c 1 300000")
        samples["predicted"].append(report["predicted_slowdown"]["estimate"])
        samples["measured"].append(report["slowdown"]["estimate"])
    show(samples, "x")
    idle = [overhead("--runs 5 -e oom:mark_victim -- load -c 1 100000")["slowdown"] for _ in range(4 * ROUNDS)]
    claims = sum(not ratio["low"] <= 1 <= ratio["high"] for ratio in idle)
    print(f"  off against off: an effect is claimed in {claims} of {len(idle)}; one in twenty is due")


def stated() -> None:
    """The share of a CPU that `record` states for ftrace and the witness, beside what a loop loses under it"""
    samples: Samples = {"stated": [], "lost by the loop": []}
    for _ in range(ROUNDS):
        bare = float(run("load -c 1 -p 1000000").stdout)
        done = run(f"tracewitness record --json -o bundle -e {GETSID} -- load -c 1 -p 1000000")
        cost = json.loads(done.stdout)["cost"]
        samples["stated"].append(100 * (cost["ftrace"] + cost["witness"]))
        samples["lost by the loop"].append(100 - 100 * bare / float(done.stderr.split()[-1]))
    show(samples, "%")


def experiments() -> None:
    """The whole command"""
    commands = ["overhead -e sched -- true", "overhead -e all -- true", "qualify -e sched"]
    show({command: [seconds(f"tracewitness {command}") for _ in range(min(ROUNDS, 3))] for command in commands}, "s")


SECTIONS = [accuracy, slowdown, stated, experiments]
