#!/usr/bin/python3
"""Prints doc/tapsets.md from the comments of the tapsets in a folder.

A file's first paragraph is its title, up to the first full stop, and its introduction.  A comment
describes the declarations below it, up to the next empty line.  An alias's variables are those that
it assigns, each with the comment at the end of its line.  Names that start with _ are left out, and
so are private functions and the macros of .stp files.
"""
import re
import sys
from pathlib import Path

HEAD = """# Tapset reference

The probe points, functions and macros of sonde's tapsets.  The built-in ones are in
[language.md](language.md).  `make tapset-reference` writes this page from the comments in
`trace/tapset`.
"""
DECLARATION = re.compile(r"^(?=function |private |probe |@define |global )", re.M)
FUNCTION = re.compile(r"function (\w+)(:\w+)?\s*\(([^)]*)\)")
ALIAS = re.compile(r"probe ([\w.,\s]+?)\s*\+?=")
MACRO = re.compile(r"@define (\w+)(\([^)]*\))?")
UNLISTED = re.compile(r"(probe |@)?_|@prometheus_dump_array[2-9]")
ASSIGNMENT = re.compile(r"(?:^\t|[{;] )([a-zA-Z]\w*) = ")


def split_comment(block: str) -> tuple[str, str]:
    """The comment that a block starts with, and the rest."""
    comment = re.match(r"(?:#.*\n?)*", block)[0]
    return re.sub(r"^# ?", "", comment, flags=re.M).strip(), block[len(comment) :]


def variables(alias: str) -> dict[str, str]:
    found = {}
    for line in alias.splitlines():
        meaning = line.partition(" # ")[2]
        for name in ASSIGNMENT.findall(line):
            found[name] = f"`{name}` ({meaning})" if meaning else found.get(name, f"`{name}`")
    return found


def signatures(declaration: str, with_macros: bool) -> list[str]:
    if match := FUNCTION.match(declaration):
        names = [f"{match[1]}({' '.join(match[3].split())}){match[2] or ''}"]
    elif match := ALIAS.match(declaration):
        names = ["probe " + name.strip() for name in match[1].split(",")]
    elif with_macros and (match := MACRO.match(declaration)):
        names = [f"@{match[1]}{match[2] or ''}"]
    else:
        names = []
    return [name for name in names if not UNLISTED.match(name)]


def entry(block: str, with_macros: bool) -> str:
    comment, code = split_comment(block)
    names, assigned = [], {}
    for declaration in DECLARATION.split(code):
        own = signatures(declaration, with_macros)
        names += own
        if own and declaration.startswith("probe"):
            assigned |= variables(declaration)
    if not names:
        return ""
    lines = [", ".join(f"`{name}`" for name in names)]
    if comment:
        lines.append(comment.replace("\n", "\n  "))
    if assigned:
        lines.append("Variables: " + ", ".join(assigned.values()) + ".")
    return "- " + "<br>\n  ".join(lines) + "\n"


def section(path: Path) -> tuple[str, str]:
    introduction, rest = split_comment(path.read_text())
    title, text = (re.split(r"\.(?:\s+|$)", introduction, maxsplit=1) + [""])[:2]
    blocks = re.split(r"\n\n(?=\S)|\n(?<=\}\n)(?=#)", rest.strip())
    entries = "".join(entry(block, path.suffix == ".stpm") for block in blocks)
    if not entries and not text:
        return title, ""
    return title, "\n\n".join(part.strip() for part in (f"## {title}", text, entries) if part)


def main() -> None:
    sections = sorted(section(path) for path in Path(sys.argv[1]).glob("*.stp*"))
    print(HEAD)
    print("\n\n".join(text for _, text in sections if text))


if __name__ == "__main__":
    main()
