"""Every command that reads a bundle, through every output, on inputs of very different kinds."""
import os
import shutil
import subprocess
import time
from collections.abc import Callable

from timing import CPUS, run

# KERNEL_TREE names a configured kernel's source, to build in place of this project.
BUILD = (f"make -s -j{CPUS} -C {os.environ['KERNEL_TREE']}" if "KERNEL_TREE" in os.environ else
         f"sh -c 'while make -s -B -j{CPUS} -C {os.getcwd()} BUILD=$PWD/built; do :; done'") + " >/dev/null 2>&1"
SCHED = "-e sched_switch -e sched_waking"
# Each takes a scale.
INPUTS: dict[str, Callable[[int], str]] = {
    "tiny": lambda scale: f"{SCHED} -- true",
    "a build": lambda scale: f"--duration {6 * scale} -e sched -e syscalls -e irq -e exceptions -- {BUILD}",
    "-e all": lambda scale: f"-e all -- load -t {CPUS} -k mixed {3000 * scale}",
    "short-lived tasks": lambda scale: f"-e sched -e task -- sh -c 'for i in $(seq {3000 * scale}); do (:); done'",
    "long strings": lambda scale: (f"{SCHED} -- python3 -c \"import os; fd = int(os.environ['TRACEWITNESS_MARKER_FD']); "
                                   f"[os.write(fd, b'B|1|%01000d' % i) + os.write(fd, b'E|1') "
                                   f"for i in range({10_000 * scale})]\""),
    "many gaps": lambda scale: f"-b 8 {SCHED} -e syscalls -- load -s -t {CPUS} -k mixed {50_000 * scale}",
}
COMMANDS = {
    "check": "check {}",
    "--json": "check --json {}",
    "--html": "check --html page.html {}",
    "--perfetto": "check --perfetto /dev/null {}",
    "the file": "check {}/trace.dat",
    "explain": "explain {} --pair sched_waking sched_switch --key pid=next_pid",
    "latency": "latency {}",
    "--json ": "latency --json {}",
    "--html ": "latency --html page.html {}",
}


def measure(command: str) -> tuple[float, float]:
    began = time.perf_counter()
    done = subprocess.run(f"/usr/bin/time -q -f %M -o peak {command} >/dev/null", shell=True, stderr=subprocess.PIPE)
    seconds = time.perf_counter() - began
    assert done.returncode != 2, f"{command}: {done.stderr!r}"
    with open("peak") as peak:
        return seconds, int(peak.read()) / 1024


def breadth() -> None:
    """Seconds/peak MB, at the usual size and ten times that. The last column is trace-cmd report"""
    print(f"  {'':<20}{'records':>10}" + "".join(f"{name:>11}" for name in ["record", *COMMANDS, "trace-cmd"]))
    for name, flags in INPUTS.items():
        for scale in (1,) if name == "tiny" else (1, 10):
            shutil.rmtree("wide", ignore_errors=True)
            cells = [measure(f"tracewitness record -o wide {flags(scale)}")]
            run("tracewitness check --json wide | grep -E '\"(stopped_by_recorder\": true|exit_status\": 0)'")
            cells += [measure("tracewitness " + command.format("wide")) for command in COMMANDS.values()]
            cells.append(measure("trace-cmd report -i wide/trace.dat"))
            records = run("tracewitness check --json wide/trace.dat | sed -n 's/^ \"retained\": \\(.*\\),/\\1/p'").stdout
            print(f"  {name:<20}{int(records):>10}" + "".join(f"{f'{s:.2f}/{mb:.0f}':>11}" for s, mb in cells), flush=True)


SECTIONS = [breadth]
