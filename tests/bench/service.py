"""service.py [ROUNDS]: the work of a small web service, in sqlite3, json, zlib and re."""
import json
import re
import sqlite3
import sys
import zlib

WORDS = re.compile(r"(\w+)-(\d+)")


def fill(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT, price REAL)")
    rows = ((f"item-{n * 7919 % 1000}", n % 977 / 10) for n in range(20000))
    db.executemany("INSERT INTO orders (item, price) VALUES (?, ?)", rows)


def answer(db: sqlite3.Connection, request: int) -> int:
    rows = db.execute(
        "SELECT item, sum(price) FROM orders WHERE id % 7 = ? GROUP BY item", (request % 7,)
    )
    body = json.dumps([{"item": item, "total": total} for item, total in rows])
    packed = zlib.compress(body.encode(), 6)
    items = json.loads(zlib.decompress(packed))
    return sum(int(number) for row in items for _, number in WORDS.findall(row["item"]))


def main() -> None:
    db = sqlite3.connect(":memory:")
    fill(db)
    for request in range(int(sys.argv[1]) if len(sys.argv) > 1 else 1000):
        answer(db, request)


main()
