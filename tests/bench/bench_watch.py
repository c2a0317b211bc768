"""`watch`: its witness beside that of `record`, and its own process."""
import os
import statistics
import subprocess
import time

from bench_record import added_cost, witness_alone
from timing import CPUS, GETSID, ratio, run, show, verdict

NAME = f"bench-{os.getpid()}"
INSTANCE = f"/sys/kernel/tracing/instances/{NAME}"


def enable(event: str) -> str:
    return f"mkdir {INSTANCE} && echo 8192 >{INSTANCE}/buffer_size_kb && echo {event} >{INSTANCE}/set_event"


def watch_witness() -> None:
    """Nanoseconds that the witness adds to an event that ftrace records"""
    for event in ("raw_syscalls:sys_enter", GETSID):
        def owned(command: str) -> str:
            return f"{enable(event)} && {command}; rmdir {INSTANCE}"

        samples = added_cost({
            "ftrace alone": owned("LOAD"),
            "ftrace and watch": owned(f"tracewitness watch -B {NAME} -o bundle -- LOAD"),
            "ftrace and record's witness": owned(witness_alone(f"-e {event}")),
        })
        alone = statistics.median(samples.pop("ftrace alone"))
        samples = {name[11:]: [value - alone for value in values] for name, values in samples.items()}
        show(samples, "ns")
        verdict(f"watch / record, {event}", ratio(samples, *samples), 1.1)


def cpu_seconds(pid: int) -> float:
    total = 0
    for thread in os.listdir(f"/proc/{pid}/task"):
        with open(f"/proc/{pid}/task/{thread}/schedstat") as stat:
            total += int(stat.read().split()[0])
    return total / 1e9


def resident_mb(pid: int) -> float:
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def watch_process() -> None:
    """The watch process at the default interval, with --metrics, beside a flight recorder under load"""
    for events in ("sched:*", "*:*"):
        run(enable(f"'{events}'"))
        load = subprocess.Popen(["load", "-k", "mixed", "-r", "20000", "forever"])
        watch = subprocess.Popen(["tracewitness", "watch", "-B", NAME, "-o", "bundle", "--metrics", "watch.prom"],
                                 stdout=subprocess.PIPE)
        try:
            assert watch.stdout and b"watching" in watch.stdout.readline()
            time.sleep(26)  # one save falls into the next 30 seconds; in the long run there is one in 600
            costs = []
            for _ in range(10):
                before = cpu_seconds(watch.pid)
                time.sleep(3)
                costs.append(cpu_seconds(watch.pid) - before)
            share = statistics.mean(sorted(costs)[:-1]) / 3
            save = max(costs) - 3 * share
            show({f"one save, {events}": [1000 * save]}, "ms")
            verdict(f"percent of one CPU, {events}", 100 * (share + save / 600), 0.2)
            verdict(f"peak memory, MB, {events}", resident_mb(watch.pid), 64 + 4 * CPUS)
        finally:
            for process in (load, watch):
                process.terminate()
                process.communicate()
            os.rmdir(INSTANCE)


SECTIONS = [watch_witness, watch_process]
