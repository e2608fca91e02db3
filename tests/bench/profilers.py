"""How each profiler gets to named stacks, and how many of them are whole and named."""
import collections
import contextlib
import dataclasses
import gzip
import json
import pathlib
import re
import shutil
import subprocess
from typing import Callable, ContextManager, Iterator

from measure import read

# The peers do not say why a stack ends, so one counts as whole if it has any frame of a start.
START = re.compile(r"\b(_start|_*libc_start_|_?dl_start|_*clone3?|start_thread|do_exit|do_execve)")
UNNAMED = re.compile(r"\+0x[0-9a-f]+(_\[\w\])?$|^\[unknown\]|^(fun_|0x)[0-9a-f]+$|\(no symbols\)")


@dataclasses.dataclass
class Stacks:
    samples: int = 0
    whole: int = 0
    named: int = 0

    def add(self, count: int, whole: bool, innermost: str) -> None:
        self.samples += count
        self.whole += count * whole
        self.named += count * (not UNNAMED.search(innermost))


@dataclasses.dataclass
class Profiler:
    name: str
    record: list[str]
    answer: list[str]  # empty if recording gives it
    data: str
    count: Callable[[], int]
    stacks: Callable[[], Stacks]
    permission: Callable[[], ContextManager[None]] = contextlib.nullcontext


def sonde_stacks() -> Stacks:
    stacks = Stacks()
    for line in read("answer").splitlines():
        frames, count = line.rsplit(" ", 1)
        stacks.add(int(count), ";[cut: " not in frames, frames.rsplit(";", 1)[-1])
    return stacks


def perf_script(*options: str) -> str:
    command = ["perf", "script", "-i", "perf.data", "--no-inline", *options]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def perf_stacks() -> Stacks:
    stacks = Stacks()
    for stack in perf_script("--max-stack=8192", "-F", "comm,ip,sym").split("\n\n"):
        if stack.strip():
            names = re.findall(r"^\t *[0-9a-f]+ (.*)", stack, re.M)
            stacks.add(1, bool(START.search(stack)), names[0] if names else "[unknown]")
    return stacks


def samply_names(libraries: list[dict]) -> list[dict[int, str]]:
    """For each library, the names of its addresses."""
    sidecar = json.loads(read("samply.json.syms.json"))
    strings = sidecar["string_table"]
    names = {
        image["debug_name"]: {
            address: strings[image["symbol_table"][index]["symbol"]]
            for address, index in image["known_addresses"]
        }
        for image in sidecar["data"]
    }
    return [names.get(library["debugName"], {}) for library in libraries]


def samply_stacks() -> Stacks:
    with gzip.open("samply.json.gz") as file:
        profile = json.load(file)
    stacks, known = Stacks(), samply_names(profile["libs"])
    for thread in profile["threads"]:
        frames, functions, tree = thread["frameTable"], thread["funcTable"], thread["stackTable"]
        names, whole = [], []
        for function, address in zip(frames["func"], frames["address"]):
            name = thread["stringArray"][functions["name"][function]]
            if (resource := functions["resource"][function]) >= 0:
                name = known[thread["resourceTable"]["lib"][resource]].get(address, name)
            names.append(name)
        for caller, frame in zip(tree["prefix"], tree["frame"]):
            whole.append((caller is not None and whole[caller]) or bool(START.search(names[frame])))
        for node, count in collections.Counter(thread["samples"]["stack"]).items():
            if node is None:
                stacks.add(count, False, "[unknown]")
            else:
                stacks.add(count, whole[node], names[tree["frame"][node]])
    return stacks


@contextlib.contextmanager
def lowered_paranoia() -> Iterator[None]:
    """Without a PMU samply refuses a level above 1, even as root."""
    setting = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
    before = setting.read_text()
    if int(before) <= 1:
        yield
        return
    try:
        setting.write_text("1")
        yield
    finally:
        setting.write_text(before)


SONDE = Profiler(
    "sonde",
    "sonde record -e cpu-clock -F 999 --".split(),
    "sonde export --format=folded".split(),
    "sonde_data/current.db",
    lambda: sonde_stacks().samples,
    sonde_stacks,
)
PERF = Profiler(
    "perf",
    "perf record -o perf.data -e cpu-clock -F 999 -z --call-graph dwarf,32768 --".split(),
    "perf report -i perf.data --stdio --no-inline".split(),
    "perf.data",
    lambda: perf_script("-F", "tid").count("\n"),
    perf_stacks,
)
SAMPLY = Profiler(
    "samply",
    "samply record -r 999 -s --unstable-presymbolicate -o samply.json.gz --".split(),
    [],
    "samply.json.gz",
    lambda: samply_stacks().samples,
    samply_stacks,
    lowered_paranoia,
)


def installed(*profilers: Profiler) -> list[Profiler]:
    return [profiler for profiler in profilers if shutil.which(profiler.name)]
