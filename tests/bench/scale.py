"""The parts about days, large machines and large files."""
import contextlib
import json
import os
import pathlib
import re
import shutil
import sqlite3
import subprocess
import time
from statistics import median
from typing import Any

import tables
from measure import HERE, Failure, own_peak_kib, own_processes, read, remove, run, run_timed
from measure import status_number
from profilers import SONDE, sonde_stacks
from tables import number

SERVICE = [str(HERE / "service.py"), "100000000"]
CPUS = 256
RATES = [25_000, 50_000, 75_000, 100_000, 150_000, 200_000, CPUS * 999, 350_000, 500_000]
STAGE_SECONDS = 2
SECONDS_TO_FALL_ASLEEP = 28
IDLE_SECONDS = 40


def watch(pid: int, seconds: float) -> tuple[float, list[float]]:
    """A daemon's share of a CPU in percent, and each thread's wake-ups a second."""

    def look() -> dict[pathlib.Path, tuple[int, int]]:
        return {
            task: (
                int(read(f"{task}/schedstat").split()[0]),
                status_number(read(f"{task}/status"), "voluntary_ctxt_switches"),
            )
            for process, _ in own_processes(pid)
            for task in pathlib.Path(f"/proc/{process}/task").iterdir()
        }

    before = look()
    time.sleep(seconds)
    gains = [[b - a for a, b in zip(before.get(task, (0, 0)), now)] for task, now in look().items()]
    return sum(ns for ns, _ in gains) / seconds / 1e7, [wakes / seconds for _, wakes in gains]


def machine_work() -> tuple[int, int]:
    """The milliseconds of CPU time that the machine has used, and the processes it has started."""
    text = read("/proc/stat")
    return 10 * sum(map(int, text.split()[1:4])), int(re.findall(r"processes (\d+)", text)[0])


def daemon(scale: int) -> None:
    """Only a copy of Python is sampled, so that nothing else on the machine is recorded."""
    program, seconds = shutil.copy("/usr/bin/python3", "./service"), 15 * scale / 100
    ctl, cpus = ["sonde", "ctl", "--session-dir=daemon"], len(os.sched_getaffinity(0))
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(subprocess.run, [*ctl, "--shutdown"], capture_output=True)
        run([*ctl, "--start", "--event=cpu-clock", "-F", "19", "--callgraph=512", "-i", program])
        run([*ctl, "--status"], "answer")
        pid = int(re.findall(r"pid (\d+)", read("answer"))[0])
        with contextlib.ExitStack() as load:
            for _ in range(cpus):
                busy = subprocess.Popen([program, *SERVICE], env={"PYTHONHOME": "/usr"})
                load.callback(busy.wait)
                load.callback(busy.kill)
            time.sleep(seconds / 3)
            share, _ = watch(pid, seconds)
        time.sleep(SECONDS_TO_FALL_ASLEEP)
        before = machine_work()
        _, wakes = watch(pid, IDLE_SECONDS)
        busy, started = (now - then for then, now in zip(before, machine_work()))
        peak = own_peak_kib(pid) / 1024
    run([*SONDE.answer, "--session-dir=daemon"], "answer")
    stacks = sonde_stacks()
    rows = [
        ["", "sonde", "Target"],
        tables.limited(f"With {cpus} busy CPUs, % of one CPU", share, 0.1),
        tables.limited("Peak memory, MiB", peak, 64),
        tables.limited("Idle: wake-ups a second, of all threads together", sum(wakes), 1),
        ["Whole stacks, %", f"{100 * stacks.whole / stacks.samples:.2f}"],
    ]
    note = (
        f"On the host, with `--image` for the busy program. In the {IDLE_SECONDS} idle seconds,"
        f" the machine\nused {busy} ms of CPU time and started {started} processes."
    )
    tables.show("The daemon at 19 Hz", rows, note)


def replay_stages(build: pathlib.Path, threads: int, stages: list[str]) -> list[dict[str, Any]]:
    remove(f"threads-{threads}")
    replay = [str(build / "tests/replay"), "15000", str(CPUS), str(threads), *stages]
    run([*replay, "--", "/usr/bin/python3", *SERVICE], "answer")
    return [json.loads(line) for line in read("answer").splitlines()]


def replay_row(build: pathlib.Path, threads: int) -> list[str]:
    """After a first stage in which files are opened, the rate rises until something is lost."""
    stages = ["0:20000", *(f"{rate}:{rate * STAGE_SECONDS}" for rate in RATES)]
    lines = replay_stages(build, threads, stages)
    usual_cut, kept = lines[0]["cut"] / lines[0]["stored"], 0
    for line in lines[1:]:
        is_whole = line["cut"] <= usual_cut * line["stored"] * 1.2 + 20
        if (
            line["stored"] < line["written"]
            or not is_whole
            or line["seconds"] > STAGE_SECONDS * 1.1
        ):
            break
        kept += 1
    first, last = lines[0], lines[max(kept, 1)]

    def rate_of(*names: str) -> str:
        spent = [sum(ns for name, ns in line["cpu"] if name in names) for line in (first, last)]
        return number(round((last["stored"] - first["stored"]) * 1e9 / (spent[1] - spent[0]), -3))

    return [
        str(threads),
        number(RATES[kept - 1]) if kept else f"under {RATES[0]:,}",
        f"{100 - 100 * last['cut'] / last['stored']:.2f}",
        rate_of("sonde-drain"),
        rate_of("sonde-copy", "sonde-drain"),
        rate_of("sonde-worker"),
        rate_of("sonde-unwind", "sonde-worker"),
        rate_of("sonde-store"),
    ]


def replay(build: pathlib.Path) -> None:
    cpus = len(os.sched_getaffinity(0))
    titles = ["Threads", "Highest rate with no loss", "Whole stacks, %", "Drain's first thread"]
    titles += ["Drain's threads", "Worker's first thread", "Worker's threads", "Store's thread"]
    rows = [titles, *(replay_row(build, n) for n in sorted({1, 2, min(cpus, 4), min(cpus, 16)}))]
    note = (
        f"{CPUS} CPUs at 999 Hz give {CPUS * 999:,} samples a second. The last five columns are "
        f"samples for each second of CPU time.\nAll the threads share {cpus} CPUs with the one "
        "that plays the kernel. This is a steady\nservice at its easiest: one process, "
        "no new stacks and no Python frames."
    )
    tables.show(f"Replay as {CPUS} CPUs", rows, note)


def big_report(build: pathlib.Path, runs: int, scale: int) -> None:
    samples = replay_stages(build, 1, [f"0:{100_000 * scale}"])[0]["stored"]
    with contextlib.closing(sqlite3.connect("threads-1/current.db")) as db:
        counts, stacks = db.execute("SELECT count(*), count(DISTINCT stack) FROM counts").fetchone()
    rows = [["", "Seconds", "Target"]]
    for view in "report -l", "report -l time:0.1-", "export --format=folded":
        command = ["sonde", *view.split(), "--session-dir=threads-1"]
        seconds = median(run_timed(command).seconds for _ in range(runs))
        rows.append(tables.limited(f"`sonde {view}`", seconds, 2))
    if sonde_stacks().samples != samples:
        raise Failure(f"the export does not have all {samples} samples")
    by_cpu = ["sonde", "report", "-l", "cpu:0", "--session-dir=threads-1"]
    seconds = median(run_timed(by_cpu).seconds for _ in range(runs))
    rows.append(["`sonde report -l cpu:0`, which cannot use the totals", number(seconds), ""])
    note = (
        f"A replayed Python service: {counts:,} rows of `counts`, with {stacks:,} distinct stacks."
    )
    tables.show(f"A report on {samples:,} samples", rows, note)
    remove("threads-1")


def session_in_vmlinux(vmlinux: pathlib.Path, addresses: int) -> None:
    """Leaves a session whose samples are spread evenly over the start of that kernel's code."""
    notes = subprocess.run(["readelf", "-n", vmlinux], capture_output=True, text=True).stdout
    remove("sonde_data")
    run([*SONDE.record, "/usr/bin/python3", SERVICE[0], "1"])
    with contextlib.closing(sqlite3.connect(SONDE.data)) as db, db:
        db.executescript("DELETE FROM counts; DELETE FROM stacks; DELETE FROM frames")
        db.execute("UPDATE runs SET vmlinux = ?", [str(vmlinux)])
        image = db.execute(
            "INSERT INTO images (run, kind, path, identity, size) "
            "VALUES (1, 'kernel', 'vmlinux', ?, 0)",
            re.findall(r"Build ID: (\w+)", notes)[:1],
        ).lastrowid
        for row in range(1, addresses + 1):
            db.execute(
                "INSERT INTO frames VALUES (?, ?, ?, NULL)",
                [row, image, row * 9_000_000 // addresses],
            )
            db.execute("INSERT INTO stacks VALUES (?, NULL, ?, 1)", [row, row])
            db.execute("INSERT INTO counts VALUES (?, 1, 1, 1, 0, NULL, ?, 1, NULL)", [row, row])


def big_dwarf(runs: int) -> None:
    cache = pathlib.Path(os.environ["SONDE_TESTS_CACHE"])
    found = [*pathlib.Path("/").glob("usr/lib/debug/boot/vmlinux-*")]
    found += cache.glob("vmlinux-*/usr/lib/debug/boot/vmlinux-*")
    if not found:
        print("\nThere is no vmlinux to name. `tests/guest/fetch vmlinux amd64 6.1` gets one.")
        return
    rows = [["Distinct addresses", "CPU, s", "Peak memory, MiB", "Named, %", "Frames an address"]]
    for addresses in 10, 100, 1000:
        session_in_vmlinux(found[0], addresses)
        costs = [run_timed(SONDE.answer) for _ in range(runs)]
        lines = [line.rsplit(" ", 1) for line in read("answer").splitlines()]
        figures = [
            addresses,
            median(cost.cpu for cost in costs),
            median(cost.peak_mib for cost in costs),
            100 * sonde_stacks().named / addresses,
            sum(frames.count(";") * int(count) for frames, count in lines) / addresses,
        ]
        rows.append([number(figure) for figure in figures])
    size = found[0].stat().st_size >> 20
    tables.show(f"Names and inline frames from {found[0].name} ({size} MiB)", rows)
