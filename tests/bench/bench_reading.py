"""The commands that read a stored trace."""
import functools
import os
import pathlib

from timing import CPUS, GETSID, Samples, interleave, peak_mb, ratio, run, seconds, show, verdict


def time_all(commands: dict[str, str], rounds: int) -> Samples:
    samples = interleave({name: functools.partial(seconds, command) for name, command in commands.items()}, rounds)
    show(samples, "s")
    return samples


def check() -> None:
    """Reading a trace.dat of some four million mixed records"""
    run(f"tracewitness record -o stored -e syscalls -e kmem -e sched_switch -- load -t {CPUS} -k mixed {130_000 // CPUS}")
    run("trace-cmd convert --file-version 6 -i stored/trace.dat -o six.dat")
    samples = time_all({
        "trace-cmd report": "trace-cmd report -i stored/trace.dat >/dev/null",
        "libtracecmd loop": "tracecmd-loop stored/trace.dat",
        "check BUNDLE": "tracewitness check --json stored",
        "check FILE": "tracewitness check --json stored/trace.dat",
        "check --html": "tracewitness check stored --html page.html",
        "explain --event": f"tracewitness explain stored --event {GETSID}",
        "explain --preset": "tracewitness explain stored --preset syscall",
        "libtracecmd loop, v6": "tracecmd-loop six.dat",
        "check FILE, v6": "tracewitness check --json six.dat",
    }, rounds=3)
    for ours, target in [("check BUNDLE", 25), ("check FILE", 25), ("check --html", 5), ("explain --event", 5),
                         ("explain --preset", 5)]:
        verdict(f"trace-cmd report / {ours}", ratio(samples, "trace-cmd report", ours), target, at_least=True)
    for form in ("", ", v6"):
        verdict(f"libtracecmd loop / check FILE{form}", ratio(samples, f"libtracecmd loop{form}", f"check FILE{form}"), 2,
                at_least=True)
    run("rm -r stored six.dat")


def text() -> None:
    """Reading text: mixed events and short lines from trace-cmd report, and function_graph"""
    for name, capture in [("mixed", f"-e syscalls -e kmem -e sched_switch -- load -t {CPUS} -k mixed {60_000 // CPUS}"),
                          ("short", f"-e {GETSID} -- load -t {CPUS} {3_000_000 // CPUS}")]:
        run(f"tracewitness record -o bundle {capture} >/dev/null; trace-cmd report -i bundle/trace.dat >{name}")
    sample = pathlib.Path(__file__).parent.parent / "fixtures/traces/graph.txt.gz"
    pathlib.Path("graph").write_text(run(f"zcat {sample} | grep -F '|' | grep -v '^#\\|sched_switch'").stdout * 30_000)
    for name in ("mixed", "short", "graph"):
        samples = time_all({f"wc -l, {name}": f"wc -l {name}", f"check, {name}": f"tracewitness check {name}"}, rounds=5)
        verdict(f"wc -l / check, {name}", ratio(samples, f"wc -l, {name}", f"check, {name}"), 0.2, at_least=True)
        os.remove(name)


def page() -> None:
    """The page of 100 million records"""
    run(f"tracewitness record -o long -e {GETSID} -- load -t {CPUS} {100_000_000 // CPUS}")
    show({"memory of check --html": [peak_mb("tracewitness check long --html page.html")]}, "MB")
    verdict("size of the page in MB", os.path.getsize("page.html") / 1e6, 2)
    run("rm -r long")


SECTIONS = [check, text, page]
