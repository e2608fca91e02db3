"""The parts that compare profilers."""
import dataclasses
import os
import shutil
import statistics
from typing import Optional

import tables
from measure import remove, run_timed, run_workload
from profilers import PERF, SAMPLY, SONDE, Profiler, Stacks, installed
from tables import number

LONG_SCALES = (50, 500)


@dataclasses.dataclass
class Run:
    samples: int
    cpu: float
    wait: float
    size: int
    peak: float
    seconds: float
    stacks: Optional[Stacks]

    @property
    def cpu_each(self) -> float:
        return self.cpu / self.samples * 1e6

    @property
    def size_each(self) -> float:
        return self.size / self.samples


# A figure's title and member, and the most that it may be of each peer's.
FIGURES: list[tuple[str, str, dict[str, float]]] = [
    ("Own CPU to an answer, µs a sample", "cpu_each", {"perf": 0.2, "samply": 0.75}),
    ("Wait from the program's end to the answer, s", "wait", {"perf": 0.1, "samply": 1}),
    ("Bytes stored a sample", "size_each", {"perf": 0.25, "samply": 4}),
    ("Peak memory, MiB", "peak", {"perf": 0.25, "samply": 1}),
    ("The program's own time, s", "seconds", {"samply": 1}),
]


def profile(profiler: Profiler, workload: str, scale: int, judge: bool = True) -> Run:
    remove("sonde_data", ".debug", ".cache", "perf.data")
    with profiler.permission():
        total, work = run_workload(profiler.record, workload, scale)
    cpu, wait, peak = total.cpu - work.cpu, total.ended - work.ended, total.peak_mib
    if profiler.answer:
        answer = run_timed(profiler.answer)
        cpu, wait, peak = cpu + answer.cpu, wait + answer.seconds, max(peak, answer.peak_mib)
    stacks = profiler.stacks() if judge else None
    samples = stacks.samples if stacks else profiler.count()
    return Run(samples, cpu, wait, os.path.getsize(profiler.data), peak, work.seconds, stacks)


def share_rows(runs: list[Run], prefix: str = "") -> list[list[str]]:
    stacks = [run.stacks for run in runs if run.stacks]
    return [
        [f"{prefix}Whole stacks, %", *(f"{100 * s.whole / s.samples:.2f}" for s in stacks)],
        [f"{prefix}Named samples, %", *(f"{100 * s.named / s.samples:.2f}" for s in stacks)],
    ]


def compare(workload: str, runs: int, scale: int) -> None:
    profilers = installed(SONDE, PERF, SAMPLY)
    results: list[list[Run]] = [[] for _ in profilers]
    alone = []
    for turn in range(runs):
        alone.append(run_workload([], workload, scale)[1].seconds)
        for profiler, result in zip(profilers, results):
            result.append(profile(profiler, workload, scale, judge=turn == 0))

    peers = [profiler.name for profiler in profilers[1:]]
    rows = [["", "sonde", *peers, *(f"Of {peer}" for peer in peers)]]
    for title, member, targets in FIGURES:
        medians = [statistics.median(getattr(run, member) for run in own) for own in results]
        ratios = [
            tables.ratio(f"{workload}: {title}, of {peer}", medians[0], theirs, targets.get(peer))
            for peer, theirs in zip(peers, medians[1:])
        ]
        rows.append([title, *map(number, medians), *ratios])
    rows.append(["Samples", *(number(result[0].samples) for result in results)])
    rows += share_rows([result[0] for result in results])
    note = f"Alone, the program took from {min(alone):.2f} to {max(alone):.2f} s."
    tables.show(f"To an answer: {workload}", rows, note)


def long_run(runs: int, scale: int) -> None:
    profilers = installed(SONDE, SAMPLY)
    pairs: list[list[list[Run]]] = [[] for _ in profilers]
    for turn in range(runs):
        for profiler, own in zip(profilers, pairs):
            sizes = [size * scale // 100 for size in LONG_SCALES]
            own.append([profile(profiler, "python3", size, judge=turn == 0) for size in sizes])
    further = [
        statistics.median((b.cpu - a.cpu) / (b.samples - a.samples) * 1e6 for a, b in own)
        for own in pairs
    ]
    growth = [statistics.median(b.peak / a.peak for a, b in own) for own in pairs]
    long = [own[0][1] for own in pairs]
    title, memory = "CPU for each further sample, µs", "Memory, of that of a run a tenth as long"
    rows = [
        ["", *(profiler.name for profiler in profilers), "Target"],
        [
            title,
            *map(number, further),
            *(tables.ratio(title, further[0], x, 0.75) for x in further[1:]),
        ],
        [memory, *map(number, growth), tables.limited(memory, growth[0], 1.5)[-1]],
        ["Samples", *(number(run.samples) for run in long)],
        *share_rows(long),
    ]
    tables.show("A long run of python3", rows)


def other_programs(scale: int) -> None:
    profilers = installed(SONDE, PERF, SAMPLY)
    rows = [["", *(profiler.name for profiler in profilers)]]
    for workload in filter(shutil.which, ["node", "sqlite3", "pgbench"]):
        runs = [profile(profiler, workload, max(scale // 4, 1)) for profiler in profilers]
        rows += share_rows(runs, f"{workload}: ")
    tables.show("Other programs", rows)
