#!/usr/bin/python3
"""make_session.py TEMPLATE.db NEW.db: writes a session with the samples on standard input.

The tables are those of TEMPLATE, a real recording.  Each line is split as by a shell:

    run [COLUMN=VALUE]...
    event NAME [COLUMN=VALUE]... [enabled=NS running=NS]
    loss CAUSE COUNT
    COUNT [event=N] [cpu=N] [pid=N] [tid=N] [comm=S] [program=PATH] [cgroup=S] [second=N]
          [ending=NAME] IMAGE:FUNCTION[+OFFSET]...

Frames go from the root to the leaf.  A FUNCTION of "?" has no name, and "f#2" is a second "f".
An IMAGE that starts with "./" is a real position-independent file, in which FILE:LINE may stand
for a FUNCTION.  \\xNN stands for a byte.
"""
import os
import re
import shlex
import sqlite3
import subprocess
import sys

START = 1_700_000_000 * 10**9
KINDS = {"vmlinux": "kernel", "no-vmlinux": "hidden-kernel"}
RUN = dict(
    started=START,
    monotonic=0,
    boot_id="",
    host="forge",
    kernel_release="0",
    architecture="x86_64",
    cpu_name="Core 2",
    cpu_mhz=2400,
    cpu_count=2,
    target="kiln",
    slice_length=10**9,
    max_depth=64,
    stack_size=0,
    separate=3,
    no_vmlinux=1,
    user_only=0,
)
EVENT = dict(
    run=1, period=100000, unit_mask=0, kernel=1, user=1, unit="events", weighted=0, type=0, config=0
)

db = sqlite3.connect(sys.argv[2])
sqlite3.connect(sys.argv[1]).backup(db)
for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
    if table != "session":
        db.execute(f"DELETE FROM {table}")
known = {}
functions = {}


def as_bytes(text):
    return re.sub(rb"\\x(..)", lambda found: bytes([int(found[1], 16)]), text.encode())


def insert(table, **row):
    marks = ", ".join("CAST(? AS TEXT)" if isinstance(v, str) else "?" for v in row.values())
    values = [as_bytes(v) if isinstance(v, str) else v for v in row.values()]
    return db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", values).lastrowid


def once(table, **row):
    key = (table, *row.values())
    if key not in known:
        known[key] = insert(table, **row)
    return known[key]


def code(view, name):
    return db.execute(f"SELECT id FROM {view} WHERE name = ?", [name]).fetchone()[0]


def readelf(path, option, pattern):
    text = subprocess.check_output(["readelf", "-W", option, path], text=True)
    return re.search(pattern, text, re.MULTILINE)[1]


def image(path):
    if not path.startswith("./"):
        return once("images", run=1, kind=KINDS.get(path, "file"), path=path, size=0)
    return once(
        "images",
        run=1,
        kind="file",
        path=os.path.realpath(path),
        identity=readelf(path, "-n", r"Build ID: (\w+)"),
        size=os.stat(path).st_size,
        modified=os.stat(path).st_mtime_ns,
    )


def start_of(path, name):
    if path.startswith("./") and re.fullmatch(r".+:\d+", name):
        file, line = name.split(":")
        return int(readelf(path, "-wL", rf"^\S*{file} +{line} +(0x\w+)"), 16)
    if path.startswith("./"):
        return int(readelf(path, "-s", rf": (\w+) .* FUNC .* {name}$"), 16)
    start = functions.setdefault((path, name), 0x401000 + 0x100 * len(functions))
    if name != "?":
        once("symbols", image=image(path), offset=start, size=0x100, name=name.split("#")[0])
    return start


def frame(word):
    path, name, offset = re.fullmatch(r"([^:]*):(.*?)(?:\+(\d+))?", word).groups()
    return once("frames", image=image(path), offset=start_of(path, name) + int(offset or 0))


def add_count(count, frames, event=1, cpu=0, pid=10, second=0, ending="whole", **task):
    program = task.get("program", frames[0].split(":")[0])
    thread = once(
        "threads",
        process=once("processes", run=1, pid=pid),
        tid=task.get("tid", pid),
        comm=task.get("comm", os.path.basename(program)),
        program=image(program),
    )
    stack = None
    for word in frames:
        root_ending = None if stack else code("stack_endings", ending)
        stack = once("stacks", parent=stack, frame=frame(word), ending=root_ending)
    insert(
        "counts",
        slice=once("slices", batch=1, time=START + int(second) * 10**9),
        event=event,
        thread=thread,
        cpu=cpu,
        cgroup=once("cgroups", path=task["cgroup"]) if "cgroup" in task else None,
        stack=stack,
        count=count,
        weight=count if int(event) in weighted_events else None,
    )


def add_event(name, enabled=0, running=0, description="what it counts", **row):
    event = insert("events", **{**EVENT, **row}, name=name, spec=name, description=description)
    if int(row.get("weighted", 0)):
        weighted_events.add(event)
    insert("event_times", batch=1, event=event, enabled=enabled, running=running, value=0)


weighted_events = set()
insert("runs", **RUN)
insert("batches", run=1, time=START + 10 * 10**9)
for first, *rest in filter(None, map(shlex.split, sys.stdin)):
    named = dict(word.split("=", 1) for word in rest if re.match(r"\w+=", word))
    plain = [word for word in rest if not re.match(r"\w+=", word)]
    if first == "run":
        for column, value in named.items():
            db.execute(f"UPDATE runs SET {column} = CAST(? AS TEXT)", [as_bytes(value)])
    elif first == "event":
        add_event(*plain, **named)
    elif first == "loss":
        insert("losses", batch=1, cpu=-1, cause=code("loss_causes", plain[0]), count=plain[1])
    else:
        add_count(first, plain, **named)
db.commit()
