"""`latency` beside `trace-cmd report`, on traces that each stress another part of it."""
from functools import partial

from timing import interleave, peak_mb, ratio, run, seconds, show, verdict

SCHEDULER = "-b 65536 -e sched_switch -e 'sched_wak*' -e sched_migrate_task -e irq"
WORKLOADS = {
    "requests": "requests {count} 0 ask",
    "400 tasks": "perf bench sched messaging -p -g 10 -l {loops}",
}


def record(name: str, workload: str, scale: int) -> None:
    command = workload.format(count=25_000 * scale, loops=1000 * scale)
    run(f"rm -rf {name}; tracewitness record -o {name} {SCHEDULER} -- {command} >/dev/null")


def latency() -> None:
    """latency on a trace of many requests, and on one of crowded run queues"""
    for title, workload in WORKLOADS.items():
        record("short", workload, 1)
        record("long", workload, 8)
        forms = {"latency": "", "latency --json": "--json", "latency --html": "--html page.html"}
        trials = {"trace-cmd report": "trace-cmd report -i long/trace.dat"}
        trials |= {name: f"tracewitness latency --unproven {flags} long" for name, flags in forms.items()}
        samples = interleave({name: partial(seconds, f"{command} >/dev/null") for name, command in trials.items()},
                             rounds=3)
        print(f"  {title}: {run('tracewitness check long').stdout.splitlines()[0]}")
        show(samples, "s")
        for name in forms:
            verdict(f"trace-cmd report / {name}", ratio(samples, "trace-cmd report", name), 5, at_least=True)
        short, long = (peak_mb(f"tracewitness latency --unproven {name}") for name in ("short", "long"))
        verdict(f"memory, 8 times as long ({short:.0f} to {long:.0f} MB)", long / short, 1.5)


SECTIONS = [latency]
