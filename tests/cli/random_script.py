"""random_script.py SEED HANDLERS: prints a random script for both of sonde's evaluators.

With the argument "kernel" its handlers are probes on the functions of tests/programs/hundreds.c,
and with any other they are begin probes, which run in the same order.
"""

import random
import sys

seed, handler_count = map(int, sys.argv[1:])
rng = random.Random(seed)
pick = rng.choice

EDGES = [
    "0",
    "1",
    "-1",
    "63",
    "64",
    "65",
    "255",
    "2147483647",
    "2147483648",
    "4294967296",
    "9223372036854775807",
    "(-9223372036854775807 - 1)",
    "-4294967297",
]
TEXTS = [
    '""',
    '"a"',
    '"ab"',
    '"abab"',
    '"b,a,,c"',
    '"-1f"',
    '"123"',
    '"Zz9"',
    r'"q\"\\\t\n"',
    r'"\303\251\001"',
    '"12345678"',
    '"a longer text, of some length"',
]
PATTERNS = [
    '"a"',
    '"^ab"',
    '"b$"',
    '"^$"',
    '"(ab)+"',
    '"[0-9]{2}"',
    '"^[^,]*,.*c$"',
    '"a|Z.9"',
    '"(a*)(b?)(.*)$"',
    '"(a|ab)(,|a)?"',
    '"([a-z]+) (([a-z])+),"',
    '"(-)?([0-9]+)"',
]
# name: the types of its keys, and of its values
ARRAYS = {
    "an": ("l", "l"),
    "asn": ("s", "l"),
    "ans": ("l", "s"),
    "two": ("ls", "l"),
    "small": ("l", "l"),
    "ring": ("s", "s"),
}
ROUNDS = [1, 2, 3, 4, 5, 400]  # the last is more than MAXACTION allows most loops
VARIABLES = {"l": ["i", "j", "k", "gn", "gm"], "s": ["s", "t", "gs"]}


class Routine:
    """Functions change no array, so that they may be called inside any foreach."""

    def __init__(self, callable_count, is_function):
        self.callable_count = callable_count
        self.is_function = is_function
        self.walked = list(ARRAYS) + ["sa"] if is_function else []
        self.loops = 0

    def value(self, kind, depth):
        return self.number(depth) if kind == "l" else self.text(depth)

    def key(self, kind, depth):
        if rng.random() < 0.7:
            return str(rng.randint(-1, 4)) if kind == "l" else pick(TEXTS[:5])
        return self.value(kind, depth - 1)

    def keys(self, array, depth, wild=0):
        return ", ".join(
            "*" if rng.random() < wild else self.key(kind, depth) for kind in ARRAYS[array][0]
        )

    def place(self, kind, depth, changed=False):
        arrays = [
            name
            for name, (_, value) in ARRAYS.items()
            if value == kind and not (changed and name in self.walked)
        ]
        if arrays and rng.random() < 0.4:
            array = pick(arrays)
            return f"{array}[{self.keys(array, depth)}]"
        return pick(VARIABLES[kind])

    def aggregate(self):
        return pick(["st", f"sa[{rng.randint(0, 2)}]"])

    def call(self, kind, depth):
        if not self.callable_count:
            return self.value(kind, 0)
        number = rng.randrange(self.callable_count)
        return f"{kind}{number}({self.number(depth)}, {self.text(depth)})"

    def number(self, depth):
        if depth <= 0:
            return pick(
                [
                    str(rng.randint(-3, 12)),
                    str(rng.randint(0, 5)),
                    pick(EDGES),
                    pick(VARIABLES["l"]),
                    pick(VARIABLES["l"]),
                ]
            )
        n, s = (lambda: self.number(depth - rng.randint(1, 2))), (lambda: self.text(depth - 1))
        compare, array = pick(["<", "<=", ">", ">=", "==", "!="]), pick(list(ARRAYS))
        statistic = pick(["count", "count", "sum", "min", "max", "avg", "variance"])
        return pick(
            [
                lambda: f"({n()} {pick('+ - * / % << >> & | ^ && ||'.split())} {n()})",
                lambda: f"({n()} {pick('+ - * / % << >>'.split())} {n()})",
                lambda: f"({pick('-!~')} {n()})",
                lambda: f"({n()} {compare} {n()})",
                lambda: f"({s()} {compare} {s()})",
                lambda: f"({n()} ? {n()} : {n()})",
                lambda: f"({s()} {pick(['=~', '!~'])} {pick(PATTERNS)})",
                lambda: f"([{self.keys(array, depth, 0.3)}] in {array})",
                lambda: self.place("l", depth),
                lambda: f"({self.assignment('l', depth - 1)})",
                lambda: f"@{statistic}({self.aggregate()})",
                lambda: self.call("l", depth - 1),
                lambda: pick(
                    [
                        f"strlen({s()})",
                        f"strpos({s()}, {s()})",
                        f"stringat({s()}, {rng.randint(0, 2)})",
                        f"strtol({s()}, {pick([2, 10, 16, 36])})",
                        f"@hist_log(st)[{rng.randint(60, 70)}]",
                        f"fib({rng.randint(0, 6)})",
                    ]
                ),
            ]
        )()

    def format(self, depth):
        pieces, values = [], []
        for _ in range(rng.randint(1, 3)):
            letter = pick("dddiuoxXpsssc")
            flags = "".join(flag for flag in "-+ 0#" if rng.random() < 0.2)
            width, precision = pick(["", "", "1", "7", "25", "*"]), pick(["", "", "", ".3", ".*"])
            values += [str(rng.randint(-2, 12)) for part in (width, precision) if "*" in part]
            values.append(
                self.text(depth)
                if letter == "s"
                else str(rng.randint(1, 126))
                if letter == "c"
                else self.number(depth)
            )
            pieces.append(f"%{flags}{width}{precision}{letter}")
        return f'"<{"|".join(pieces)}>\\n", {", ".join(values)}'

    def text(self, depth):
        if depth <= 0:
            return pick([pick(TEXTS), pick(VARIABLES["s"])])
        n, s = (lambda: self.number(depth - 1)), (lambda: self.text(depth - rng.randint(1, 2)))
        return pick(
            [
                lambda: f"({s()} . {s()})",
                lambda: f"({n()} ? {s()} : {s()})",
                lambda: self.place("s", depth),
                lambda: f"({self.assignment('s', depth - 1)})",
                lambda: f"sprintf({self.format(depth - 1)})",
                lambda: self.call("s", depth - 1),
                lambda: pick(
                    [
                        f"substr({s()}, {rng.randint(-1, 4)}, {n()})",
                        f"str_replace({s()}, {s()}, {s()})",
                        f'tokenize({s()}, ",b")',
                        f"text_strn({s()}, {rng.randint(0, 14)}, {rng.randint(0, 1)})",
                        f"sprint({n()}, {s()})",
                        f"({s()} =~ {pick(PATTERNS)} ? "
                        f"sprint(ngroups(), matched({rng.randint(0, 2)})) : t)",
                        f"nest({s()}, {rng.randint(0, 13)})",
                    ]
                ),
            ]
        )()

    def assignment(self, kind, depth):
        place = self.place(kind, depth, changed=True)
        if kind == "s":
            return f"{place} {pick(['=', '.='])} {self.text(depth)}"
        operator = pick("= = = += += -= *= /= %= <<= >>= &= |= ^=".split())
        return pick([f"{place}++", f"--{place}"] + [f"{place} {operator} {self.number(depth)}"] * 3)

    def loop_body(self, depth, array=None):
        self.loops += 1
        self.walked.append(array)
        body = self.block(depth - 1)
        self.walked.pop()
        self.loops -= 1
        return body

    def foreach(self, depth):
        array = pick(list(ARRAYS))
        key_kinds, kind = ARRAYS[array]
        names = [{"l": "j", "s": "t"}[key] for key in key_kinds] + [{"l": "k", "s": "s"}[kind]]
        marked = [*names[:-1], array]
        which = rng.randrange(len(marked))
        marked[which] += pick(["", "+", "-"])
        if array == "two" and which < 2 and rng.random() < 0.5:
            marked[-1] += f"[{self.keys(array, 0, 0.6)}]"
        limit = pick(["", "", f" limit {rng.randint(0, 3)}"])
        return (
            f"foreach ({names[-1]} = [{', '.join(marked[:-1])}] in {marked[-1]}{limit}) "
            f"{{ printdln(\":\", {', '.join(names)}); {self.loop_body(depth, array)} }}"
        )

    def deletion(self):
        array = pick(list(ARRAYS))
        if array in self.walked or rng.random() < 0.2:
            return f"delete {pick(['i', 's', 'gn', 'gs', 'st'])};"
        return f"delete {array}" + pick(["", *[f"[{self.keys(array, 1, 0.3)}]"] * 4]) + ";"

    def statement(self, depth):
        simple = [
            lambda: self.assignment("l", 2) + ";",
            lambda: self.assignment("l", 1) + ";",
            lambda: self.assignment("s", 2) + ";",
            lambda: f"printf({self.format(2)});",
            lambda: f'println({self.number(3)}, " ", {self.text(2)});',
            lambda: f"{'st' if self.is_function else self.aggregate()} <<< {self.number(1)};",
            lambda: pick(
                [
                    f"total += {self.number(1)};",
                    f"spread <<< {self.number(1)};",
                    f"counts[{self.key('s', 1)}]++;",
                ]
            ),
            self.deletion,
        ]
        if depth <= 0:
            return pick(simple)()
        leave = ["break;", "continue;"] * self.loops + [f"error({self.text(1)});"]
        counter = f"n{depth}"
        return pick(
            simple
            + [
                lambda: f"if ({self.number(2)}) {self.block(depth - 1)} else "
                + self.block(depth - 1),
                lambda: f"if ({self.number(1)} > 4) {pick(leave)}",
                lambda: f"for ({counter} = 0; {counter} < {pick(ROUNDS)}; {counter}++) "
                + self.loop_body(depth),
                lambda: self.foreach(depth),
                lambda: f"try {self.block(depth - 1)} catch (t) {{ println(t); }}",
                lambda: pick(
                    [
                        "try { print(@hist_log(st)); } catch { }",
                        f"foreach (j in sa {pick(['@sum-', '@max+', '@avg-'])}) println(j);",
                    ]
                ),
            ]
        )()

    def block(self, depth):
        return "{ " + "\n\t".join(self.statement(depth) for _ in range(rng.randint(1, 3))) + " }"


print(
    """global gn = 7, gm, gs = "start", an, asn, ans, two, small[3], ring%[3], st, sa
global total, counts, spread
function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
function nest:string (s:string, n) { if (n % 2) next; return n ? "(" . nest(s, n - 1) . s : s }
function nest:string (s:string, n) { t = nest(s, n - 1); return t . sprint(n) }
probe begin(-1) { gm = 1; an[1] = 2; asn["a"] = 3; ans[2] = "b"; two[1, "a"] = 4; small[0] = 5
    ring["ab"] = "c"; st <<< 6; sa[0] <<< 7; spread <<< 8; counts["a"] = 9; total = 10 }"""
)
LOCALS = 'j = 1; k = 2; t = "b";'
for number in range(2):
    for result in "ls":
        routine = Routine(number, True)
        print(
            f"function {result}{number}(i:long, s:string) {{ {LOCALS}\n\t{routine.statement(1)}\n"
            f"\treturn {routine.value(result, 2)} }}"
        )
for number in range(100, 100 + handler_count):
    routine = Routine(2, False)
    print(
        f'probe %( @1 == "kernel" %? process.function("f{number}") %: begin({number}) %) {{\n'
        f'\tprintln("handler {number}"); i = 3; s = "ab"; {LOCALS}'
    )
    for _ in range(4):
        print(f"\ttry {routine.block(2)} catch (t) {{ println(t); }}")
    print(f'\t{routine.statement(1)}\n\tprintdln(" ", i, j, k, s, t) }}')
print('probe end { printdln(" ", gn, gm, gs, total, @count(st), @sum(st), @variance(spread))')
for name, (key_kinds, _) in [*ARRAYS.items(), ("counts", ("s", "l"))]:
    keys = ", ".join(f"{name}_{n}" for n in range(len(key_kinds)))
    print(f'\tforeach ([{keys}] in {name}) printdln(" ", "{name}", {keys}, {name}[{keys}])')
print('\tforeach (j in sa) printdln(" ", j, @min(sa[j]), @max(sa[j]), @variance(sa[j]))')
print("\tprint(@hist_linear(spread, -2, 10, 3)) }")
