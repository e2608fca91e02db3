#!/usr/bin/python3
"""read_export.py FILE: reads an export with Python's own parsers, as its ending says.

Prints the value of the samples that fell in each function, for the first event, as VALUE NAME.
Bytes that are not text are spelt \\xNN, so that every format should give the same lines.
"""
import collections
import csv
import html.parser
import json
import re
import sys
import xml.etree.ElementTree


def read_folded(text):
    for line in text.split("\n")[:-1]:
        stack, count = line.rsplit(" ", 1)
        yield stack.split(";")[-1], int(count)


def read_csv(text):
    rows = list(csv.DictReader(text.split("\n"), strict=True))
    for row in rows:
        assert not any(re.match(r" *[-=+@]", cell) for cell in row.values()), row
        if row["event"] == rows[0]["event"]:
            yield row["function"].removeprefix("'"), int(row["self"])


def read_json(text):
    profile = json.loads(text)
    for sample in profile["samples"]:
        if sample["event"] == 0:
            value = sample["weight" if profile["events"][0]["weighted"] else "count"]
            yield profile["frames"][sample["stack"][-1]]["function"], value


def read_html(text):
    class Page(html.parser.HTMLParser):
        is_profile = False

        def handle_starttag(self, tag, attributes):
            self.is_profile = ("id", "profile") in attributes

        def handle_data(self, data):
            if self.is_profile:
                self.profile, self.is_profile = json.loads(data), False

    page = Page()
    page.feed(text)
    samples = page.profile["recordings"][0]["samples"]
    for event, node, value in zip(samples["event"], samples["node"], samples["value"]):
        if event == 0:
            yield page.profile["functions"][page.profile["nodes"]["func"][node]]["name"], value


def read_svg(text):
    """Frames are in depth-first order, and each is below its caller."""
    path = []
    for group in xml.etree.ElementTree.fromstring(text).findall("{*}g"):
        name, value = re.fullmatch(r"(.*) \((\d+) [^(]*\)", group.findtext("{*}title")).groups()
        y = int(group.find("{*}rect").get("y"))
        path = [frame for frame in path if frame[0] < y]
        if path:
            yield path[-1][1], -int(value)
        yield name, int(value)
        path.append((y, name))


with open(sys.argv[1], encoding="utf-8", newline="") as file:
    contents = file.read()
assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", contents), "it holds a control character"

values = collections.Counter()
for function, amount in globals()["read_" + sys.argv[1].rsplit(".")[-1]](contents):
    values[re.sub(r"[\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", function)] += amount
for function, amount in sorted(values.items()):
    if amount:
        print(amount, function)
