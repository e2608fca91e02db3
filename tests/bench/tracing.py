"""The parts that compare tracers.  Every handler acts only for the command that it starts."""
import re
import shutil
from statistics import median

import tables
from measure import Failure, last_cost, read, remove, run, tool
from tables import number

HITS = 2_000_000
PAIRS = 100_000
SCRIPTS = {
    "sonde": [
        "sonde",
        "trace",
        "-e",
        "global n probe syscall.getppid { if (pid() == target()) n[execname(), tid()]++ }",
    ],
    "bpftrace": [
        "bpftrace",
        "-e",
        "tracepoint:syscalls:sys_enter_getppid /pid == cpid/ { @n[comm, tid]++ }",
    ],
}
# bpftrace looks for tracefs under debugfs.  Both run with it there, in a namespace of their own.
MOUNTING = """cd /sys/kernel && mount -t tmpfs none debug && mkdir debug/tracing &&
mount -t tracefs none debug/tracing && cd "$OLDPWD" && exec "$@" """


def traced(name: str, hits: int) -> float:
    """The seconds that it takes, with no kept build.  Every hit must be counted."""
    remove(".cache")
    command = [tool("timed"), *SCRIPTS[name], "-c", f"{tool('calls')} {hits}"]
    run(["unshare", "--mount", "sh", "-c", MOUNTING, "sh", *command], "answer")
    if not re.search(rf"calls.*[ =]({hits}|{hits:#x})$", read("answer"), re.M):
        raise Failure(f"{name} did not count {hits} hits: {read('answer')}")
    return last_cost().seconds


def row(title: str, figures: dict[str, list[float]], most: float) -> list[str]:
    ours, *peers = map(median, figures.values())
    cells = [cell for x in peers for cell in (number(x), tables.ratio(title, ours, x, most))]
    return [title, number(ours), *cells]


def scripts(runs: int) -> None:
    names = [name for name in SCRIPTS if shutil.which(name)]
    starts: dict[str, list[float]] = {name: [] for name in names}
    added: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(runs):
        run([tool("calls"), str(HITS)])
        alone = float(read("each"))
        for name in names:
            starts[name].append(traced(name, 1))
            traced(name, HITS)
            added[name].append(float(read("each")) - alone)
    rows = [
        ["", "sonde", "bpftrace", "Ratio"],
        row("Start and stop a one-probe script, s", starts, 0.5),
        row("CPU added to a system call by `n[execname(), tid()]++`, ns", added, 1),
    ]
    tables.show("Scripts", rows, "Every hit was counted.")


def system_calls(runs: int) -> None:
    program = f"dd if=/dev/zero of=/dev/null bs=1 count={PAIRS} status=none".split()
    loggers = {"sonde": ["sonde", "syscalls"], "strace": ["strace"]}
    seconds: dict[str, list[float]] = {name: [] for name in loggers if shutil.which(name)}
    absent = dict.fromkeys(seconds, 0)
    for _ in range(runs):
        for name, times in seconds.items():
            remove("log")
            times.append(run([*loggers[name], "-o", "log", *program]).seconds)
            calls = re.findall(r'^(read\(0|write\(1), "\\0", 1\) += 1$', read("log"), re.M)
            absent[name] += 2 * PAIRS - len(calls)
    title = "Calls missing from the logs"
    counts = [number(absent.get(name)) for name in loggers]
    rows = [
        ["", "sonde", "strace", "Ratio"],
        row(f"Log {2 * PAIRS:,} system calls, s", seconds, 0.2),
        [title, *counts, tables.verdict(title, not absent["sonde"])],
    ]
    tables.show("System calls", rows)
