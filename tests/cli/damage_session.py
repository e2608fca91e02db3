#!/usr/bin/python3
"""damage_session.py SESSION-DIR SEED ROUNDS

Damages copies of a session in many ways, and gives each to commands that read sessions.  Each must
work, or refuse with a message.  Prints how many did which.
"""
import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import sys

READERS = [
    "report",
    "report -l -c",
    "report -l --inclusive",
    "report -l -d -g",
    "report --xml -l",
    "report -l time:0-0.2 cpu:0,1",
    "report -l { session:current } { session:current }",
    "annotate --source",
    "annotate --assembly",
    "hits --stack",
    "export --format=folded",
    "export --format=html -o out",
    "export --format=svg -o out",
    "export --format=pprof -o out",
    "export --format=json",
    "export --format=gprof -o out split",
    "archive -o archive",
]
VALUES = [
    0,
    1,
    -1,
    2,
    255,
    2**31,
    2**32 - 1,
    2**62,
    2**63 - 1,
    -(2**63),
    1.5,
    "",
    "x",
    "%s%n",
]
VALUES += ["../..", "a" * 70000, b"\xff\x00\xfe", "{", "kernel", "jit", "module"]


def cut_short(path, rng):
    size = rng.randrange(os.path.getsize(path))
    os.truncate(path, size)
    return f"cut to {size} bytes"


def flip_bytes(path, rng):
    with open(path, "r+b") as file:
        data = bytearray(file.read())
        used = [at for at, byte in enumerate(data) if byte]
        places = rng.sample(used, rng.choice([1, 4, 32]))
        for at in places:
            data[at] = rng.randrange(256)
        file.seek(0)
        file.write(data)
    return f"bytes changed at {places}"


def change_rows(path, rng):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        table = rng.choice(tables)[0]
        column = rng.choice(db.execute(f"PRAGMA table_info({table})").fetchall())[1]
        rows = rng.choice(["1", "rowid = 1", "rowid % 2 = 0"])
        sql = f'UPDATE OR IGNORE {table} SET "{column}" = ? WHERE {rows}'
        values = [rng.choice(VALUES)]
        if rng.random() < 0.1:
            sql, values = (
                rng.choice([f"DROP TABLE {table}", f"DELETE FROM {table} WHERE {rows}"]),
                [],
            )
        with contextlib.suppress(sqlite3.DatabaseError):
            db.execute(sql, values)
    return f"{sql} {str(values)[:40]}"


def copy_session(session):
    shutil.rmtree("sonde_data", ignore_errors=True)
    os.mkdir("sonde_data", 0o700)
    shutil.copy(f"{session}/current.db", "sonde_data")


def read(reader, how):
    shutil.rmtree("archive", ignore_errors=True)
    command = ["timeout", "100", "sonde", *reader.split()]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if not done.returncode:
        return "worked"
    if how and done.returncode in (1, 2) and b"sonde: error: " in done.stderr:
        return "refused"
    said = done.stderr[-3000:].decode(errors="replace")
    print(f"{how}: sonde {reader}: status {done.returncode}\n{said}", file=sys.stderr)
    return "failed"


def main():
    session, seed, rounds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    rng = random.Random(seed)
    outcomes = {"worked": 0, "refused": 0, "failed": 0}
    copy_session(session)
    for reader in READERS:
        outcomes[read(reader, None)] += 1
    for _ in range(rounds):
        copy_session(session)
        damage = rng.choice([cut_short, flip_bytes, flip_bytes] + [change_rows] * 9)
        how = damage("sonde_data/current.db", rng)
        for reader in rng.sample(READERS, 2):
            outcomes[read(reader, how)] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))


main()
