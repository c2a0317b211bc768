"""The commands that read a stored trace."""
from timing import CPUS, interleave, ratio, run, seconds, show, verdict


def check() -> None:
    """Reading a trace of some three million mixed records"""
    run(f"tracewitness record -o stored -e syscalls -e kmem -e sched_switch -- load -t {CPUS} -k mixed {130_000 // CPUS}")
    samples = interleave({
        "trace-cmd report": lambda: seconds("trace-cmd report -i stored/trace.dat >/dev/null"),
        "check": lambda: seconds("tracewitness check stored"),
        "check --json": lambda: seconds("tracewitness check --json stored"),
    }, rounds=3)
    show(samples, "s")
    verdict("trace-cmd report / check --json", ratio(samples, "trace-cmd report", "check --json"), 25, at_least=True)


SECTIONS = [check]
