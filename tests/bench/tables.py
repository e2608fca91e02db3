"""Markdown tables of figures, with their targets."""
from typing import Optional

missed: list[str] = []


def number(value: Optional[float]) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def verdict(title: str, holds: bool) -> str:
    if not holds:
        missed.append(title)
    return "holds" if holds else "**missed**"


def ratio(title: str, ours: float, theirs: float, most: Optional[float]) -> str:
    if theirs <= 0:
        return ""
    if most is None:
        return number(ours / theirs)
    return f"{number(ours / theirs)} (≤ {most:g}: {verdict(title, ours / theirs <= most)})"


def limited(title: str, value: float, most: float) -> list[str]:
    return [title, number(value), f"≤ {most:g}: {verdict(title, value <= most)}"]


def show(heading: str, rows: list[list[str]], note: str = "") -> None:
    """The first row has the columns' titles."""
    print(f"\n### {heading}\n")
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row + [""] * (len(rows[0]) - len(row))) + " |")
    print(f"\n{note}\n" if note else "", end="", flush=True)
