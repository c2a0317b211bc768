"""The witness, and `record`."""
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable

from timing import CPUS, GETSID, Samples, interleave, peak_mb, ratio, run, seconds, show, verdict


def per_call(wrapper: str) -> Callable[[], float]:
    """The best of several short runs, since a shared machine only ever adds time."""
    def trial() -> float:
        run(wrapper.replace("LOAD", "/bin/sh ./load.sh"))
        with open("times") as times:
            return min(map(float, times))
    return trial


def added_cost(wrappers: dict[str, str], load: str = "load -c 1 -p 100000") -> Samples:
    with open("load.sh", "w") as script:
        # tracewitness runs it with ftrace's own probe taken off, which leaves the witness alone.
        script.write('test -z "$TRACEWITNESS_MARKER" || echo 0 >"${TRACEWITNESS_MARKER%/*}/events/enable"\n'
                     f"for i in $(seq 25); do {load}; done >times\n")
    samples = interleave({name: per_call(wrapper) for name, wrapper in {"bare": "LOAD", **wrappers}.items()})
    bare = statistics.median(samples.pop("bare"))
    print(f"  {'(a bare system call)':<44}{bare:>10.2f} ns")
    return {name: [value - bare for value in values] for name, values in samples.items()}


def witness_alone(flags: str) -> str:
    return f"tracewitness record -o bundle {flags} -- LOAD; test $? != 2"


def witness() -> None:
    """Nanoseconds that counting adds to each event"""
    samples = added_cost({
        "empty raw tracepoint program": "empty-probe raw sys_enter LOAD",
        "witness, a tracepoint": witness_alone("-e raw_syscalls:sys_enter"),
        "witness, a system call by number": witness_alone(f"-e {GETSID}"),
        "bpftrace @[cpu]=count()": "bpftrace -e 'tracepoint:raw_syscalls:sys_enter { @[cpu] = count(); }' -c 'LOAD'",
    })
    show(samples, "ns")
    for ours in ("witness, a tracepoint", "witness, a system call by number"):
        verdict(f"{ours[9:]} / empty", ratio(samples, ours, "empty raw tracepoint program"), 1.15)
        verdict(f"{ours[9:]} / bpftrace", ratio(samples, ours, "bpftrace @[cpu]=count()"), 0.5)


def predicate() -> None:
    """The same with a filter, beside bpftrace with the same condition"""
    def traced(probe: str, condition: str) -> str:
        return f"bpftrace -e 'tracepoint:{probe} /{condition}/ {{ @[cpu] = count(); }}' -c 'LOAD'"

    cases = [
        ("argument, accepted", "getsid", GETSID, "pid == 0", "args->pid == 0"),
        ("argument, rejected", "getsid", GETSID, "pid == 1", "args->pid == 1"),
        ("task name, accepted", "getsid", GETSID, 'comm == "load"', 'comm == "load"'),
        ("field, accepted", "rename", "task:task_rename", "oom_score_adj != 7", "args->oom_score_adj != 7"),
        ("field, rejected", "rename", "task:task_rename", "oom_score_adj == 7", "args->oom_score_adj == 7"),
    ]
    samples = added_cost({"beside a filtered event": witness_alone(f"-e {GETSID} -e sys_enter_umask -f 'mask == 0'"),
                          "with no filter at all": witness_alone(f"-e {GETSID}")})
    show(samples, "ns")
    verdict("an unfiltered event: beside / without", ratio(samples, *samples), 1.05)
    for name, kind, event, ours, theirs in cases:
        samples = added_cost({f"witness, {name}": witness_alone(f"-e {event} -f '{ours}'"),
                              f"bpftrace, {name}": traced(event, theirs)}, f"load -c 1 -k {kind} -p 50000")
        show(samples, "ns")
        verdict("witness / bpftrace", ratio(samples, *samples), 1)


def flat_out() -> None:
    """Every CPU firing flat out, default settings, the whole command"""
    calls = 5_000_000
    load = f"load -s -t {CPUS} {calls}"
    sizes: Samples = {"tracewitness": [], "perf record -a": []}
    lost: Samples = {"tracewitness": [], "perf record -a": []}

    def timed(name: str, command: str, path: str, kept: Callable[[subprocess.CompletedProcess[str]], int]) -> float:
        began = time.perf_counter()
        done = run(command)
        elapsed = time.perf_counter() - began
        sizes[name].append(os.path.getsize(path) / kept(done))
        lost[name].append(100 - 100 * kept(done) / (calls * CPUS))
        os.unlink(path)
        return elapsed

    samples = interleave({
        "untraced": lambda: seconds(load),
        "tracewitness": lambda: timed("tracewitness", f"tracewitness record --json -o bundle -e {GETSID} -- {load}",
                                      "bundle/trace.dat", lambda done: int(json.loads(done.stdout)["retained"])),
        "perf record -a": lambda: timed("perf record -a", f"perf record -a -e {GETSID} -o perf.data -- {load}",
                                        "perf.data", lambda done: int(re.findall(r"\((\d+) samples", done.stderr)[0])),
    })
    show(samples, "s")
    show(sizes, "B/ev")
    show(lost, "%lost")
    verdict("time / perf", ratio(samples, "tracewitness", "perf record -a"), 0.5)
    verdict("bytes per event / perf", ratio(sizes, "tracewitness", "perf record -a"), 0.1)
    verdict("percent lost, at worst", max(lost["tracewitness"]), 0)


def start_up() -> None:
    """Start-up and teardown"""
    samples = interleave({
        "record -e sched -- true": lambda: seconds("tracewitness record -o bundle -e sched -- true"),
        "perf stat -a -e 'sched:*' true": lambda: seconds("perf stat -a -e 'sched:*' true"),
    })
    show(samples, "s")
    verdict("record / perf stat", ratio(samples, *samples), 0.25)


def memory() -> None:
    """Peak resident memory, flat out on -e syscalls -e sched"""
    peaks: Samples = {}
    for length in (2, 20):
        peaks[f"record, {length} s"] = [peak_mb(f"tracewitness record -o long{length} --duration {length} -e syscalls "
                                                f"-e sched -- load -s -t {CPUS} forever")]
        peaks[f"check, {length} s"] = [peak_mb(f"tracewitness check long{length}")]
    show(peaks, "MB")
    verdict("the largest, MB", max(max(peaks.values())), 64 + 4 * CPUS)
    verdict("record, ten times as long", ratio(peaks, "record, 20 s", "record, 2 s"), 1.1)


def scale() -> None:
    """Judging synthetic evidence: each row is twice the input of the one before"""
    print(run("synthetic-bundle").stdout, end="")


SECTIONS = [witness, predicate, flat_out, start_up, memory, scale]
