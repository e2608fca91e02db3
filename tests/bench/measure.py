"""Runs commands in the working folder, and says what they cost."""
import dataclasses
import functools
import os
import pathlib
import re
import select
import shutil
import signal
import subprocess
import time
from typing import Iterator

HERE = pathlib.Path(__file__).resolve().parent
TIME_OUT = 300


class Failure(Exception):
    """A part cannot be measured.  The others go on."""


@dataclasses.dataclass
class Cost:
    cpu: float
    started: float
    ended: float
    peak_kib: float

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @property
    def peak_mib(self) -> float:
        return self.peak_kib / 1024


def read(path: str) -> str:
    return pathlib.Path(path).read_text(errors="replace")


def remove(*paths: str) -> None:
    for path in paths:
        shutil.rmtree(path, ignore_errors=True)
        pathlib.Path(path).unlink(missing_ok=True)


def tool(name: str) -> str:
    """One of the small programs here, compiled when it is first needed."""
    if not os.path.exists(name):
        subprocess.run(["cc", "-O2", "-static", "-o", name, HERE / f"{name}.c"], check=True)
    return os.path.abspath(name)


def own_processes(pid: int) -> Iterator[tuple[int, str]]:
    """A profiler and its helpers, but not the workload; each with its status."""
    try:
        status = read(f"/proc/{pid}/status")
        lists = pathlib.Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for path in lists for child in path.read_text().split()]
    except OSError:
        return
    if re.match(r"Name:\s+(sonde|perf|samply)", status):
        yield pid, status
        for child in children:
            yield from own_processes(child)
    elif re.match(r"Name:\s+(workload|bash)", status):
        for child in children:
            yield from own_processes(child)


def status_number(status: str, name: str) -> int:
    found = re.search(rf"^{name}:\s+(\d+)", status, re.M)
    return int(found[1]) if found else 0


@functools.lru_cache(maxsize=None)
def uncounted_rings_kib(pid: int, _while_its_size_is: int) -> int:
    """Recent kernels leave the rings out of a process's resident memory."""
    try:
        rings = re.findall(r"\[perf_event\]\n((?:\w+:.*\n)+)", read(f"/proc/{pid}/smaps"))
    except OSError:
        return 0
    return sum(status_number(ring, "Size") - status_number(ring, "Rss") for ring in rings)


def own_peak_kib(pid: int) -> int:
    return sum(
        status_number(status, "VmHWM") + uncounted_rings_kib(own, status_number(status, "VmSize"))
        for own, status in own_processes(pid)
    )


def run(command: list[str], output: str = os.devnull) -> Cost:
    """The CPU time is that of all that it starts.  The peak is that of a profiler's processes."""
    started, peak = time.monotonic(), 0
    with open(output, "wb") as out, open("messages", "wb") as messages:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=messages, start_new_session=True
        )
    ending = os.pidfd_open(process.pid)
    try:
        while not select.select([ending], [], [], 0.02)[0]:
            peak = max(peak, own_peak_kib(process.pid))
            if time.monotonic() > started + TIME_OUT:
                raise Failure(f"{' '.join(command)} did not end")
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        raise
    finally:
        os.close(ending)
    ended = time.monotonic()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise Failure(f"{' '.join(command)} failed:\n{read('messages')[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, started, ended, peak)


def last_cost() -> Cost:
    return Cost(*map(float, read("cost").split()))


def run_timed(command: list[str], output: str = "answer") -> Cost:
    """The peak is exact, and is that of the largest process."""
    run([tool("timed"), *command], output)
    return last_cost()


def run_workload(prefix: list[str], name: str, scale: int) -> tuple[Cost, Cost]:
    """What everything cost, and what the workload alone did."""
    total = run([str(HERE / "workload"), name, str(scale), *prefix, tool("timed")])
    return total, last_cost()
