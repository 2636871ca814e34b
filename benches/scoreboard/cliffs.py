"""A wrapper against its plain compiler, over types x forms x shapes x strides x declarations.

Few kernels serve thousands of cells, since extents and strides are run-time values. cliffs.c times them.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from random import Random
from statistics import geometric_mean

from building import Builder, driver
from cells import CATEGORIES, CPUS, Cell, Pair, Type
from contenders import GFORTRAN, Contender
from fortran import type_name
from report import figure, table

# A cell is a cliff if the wrapper takes this many times as long as the plain compiler.
CLIFF = 1.3
# Rounds for every cell, and again for those that seem to lose.
ROUNDS, ROUNDS_FOR_LOSERS = 3, 12

Shape = tuple[int, int, int]


def pairs(names: str) -> list[Pair]:
    return [Cell.parse(f"{name} 1").pair for name in names.split()]


PAIRS = pairs(
    "real4 real8 complex4 complex8 integer1 integer2 integer4 integer8 integer16 logical1 logical4 "
    "real4*real8 integer4*real8 real8*integer4 real8*complex8 complex8*real8 integer2*integer4"
)
PAIRS_WITH_CONSTANTS = pairs("real8 complex8 integer4")
CONSTANT_EXTENTS = ("k", "mk", "mn")
CONSTANT = 3

# As m, k and n.
SHAPES: list[Shape] = [
    *((side, side, side) for side in (2, 3, 5, 8, 13, 40)),
    *((3, 3, 30), (3, 3, 2000), (30, 3, 3), (2000, 3, 3), (3, 30, 3), (3, 2000, 3), (100, 1, 100)),
    *((1, 100, 1), (1, 20000, 1), (2, 20000, 1), (3, 300, 1), (16, 500, 1), (1, 500, 16), (1, 300, 3)),
    *((9, 9, 1), (30, 30, 1), (150, 150, 1), (1, 9, 9), (1, 30, 30), (1, 150, 150)),
    *((30, 3, 1), (2000, 3, 1), (2000, 1, 1), (1, 3, 30), (1, 3, 2000)),
    *((0, 5, 1), (1, 0, 5), (20, 0, 20)),
]
# Drawn shapes have no more multiply-adds, so that their arrays fit the room in cliffs.c.
MOST_DRAWN_WORK = 1 << 16
# The step down a column of c, a and b.
STRIDES = {"": (1, 1, 1), "alternate": (1, 2, 2), "reversed": (1, -1, 1), "spread": (2, 1, 2)}
FILLINGS = ("", "sparse", "false")


@dataclass(frozen=True)
class Form:
    name: str
    code: str
    # The extents of c, a and b.
    axes: tuple[str, str, str]

    def suits(self, pair: Pair) -> bool:
        return self.name != "add" or pair.result.category != "logical"


FORMS = (
    Form("nn", "c = matmul(a, b)", ("mn", "mk", "kn")),
    Form("tn", "c = matmul(transpose(a), b)", ("mn", "km", "kn")),
    Form("nt", "c = matmul(a, transpose(b))", ("mn", "mk", "nk")),
    Form("mv", "c = matmul(a, b)", ("m", "mk", "k")),
    Form("vm", "c = matmul(a, b)", ("n", "k", "kn")),
    Form("add", "c = c + matmul(transpose(a), b)", ("m", "km", "k")),
)


@dataclass(frozen=True)
class Kernel:
    pair: Pair
    form: Form
    # The extents that are constants in explicit shapes, or None for assumed shapes.
    constants: str | None

    @cached_property
    def types(self) -> tuple[Type, Type, Type]:
        return self.pair.result, self.pair.x, self.pair.y

    @cached_property
    def name(self) -> str:
        return re.sub(r"\W+", "_", f"{self.pair} {self.form.name} {self.declaration}".strip())

    @property
    def declaration(self) -> str:
        return {None: "", "": "explicit"}.get(self.constants, f"constant {','.join(self.constants or '')}")

    def takes(self, shape: Shape) -> bool:
        extents = dict(zip("mkn", shape, strict=True))
        absent = set("mkn") - set("".join(self.form.axes))
        return all(extents[axis] == 1 for axis in absent) and all(
            extents[axis] == CONSTANT for axis in self.constants or "" if axis not in absent
        )

    def source(self, side: str) -> str:
        def bound(axis: str) -> str:
            return ":" if self.constants is None else str(CONSTANT) if axis in self.constants else axis

        arrays = (
            f"  {type_name(type_)} :: {name}({','.join(map(bound, axes))})"
            for name, type_, axes in zip("cab", self.types, self.form.axes, strict=True)
        )
        head = f"subroutine kernel_{side}_{self.name}(c, a, b, m, k, n)"
        return "\n".join([head, "  integer :: m, k, n", *arrays, f"  {self.form.code}", "end subroutine\n"])


@dataclass(frozen=True)
class Case:
    """One cell, named as in `integer1 2x20000x1 tn alternate`."""

    kernel: Kernel
    shape: Shape
    strides: str
    filling: str

    def __str__(self) -> str:
        kernel = self.kernel
        words = (kernel.pair, "x".join(map(str, self.shape)), kernel.form.name, kernel.declaration)
        return " ".join(filter(None, (*map(str, words), self.strides, self.filling)))

    @property
    def crashes_libgfortran(self) -> bool:
        """Version 12 does so on columns that run backwards."""
        return self.strides == "reversed" and "transpose(a)" in self.kernel.form.code

    def request(self) -> str:
        kernel, extents = self.kernel, dict(zip("mkn", self.shape, strict=True))
        words = [kernel.name, int(kernel.constants is None), FILLINGS.index(self.filling), *self.shape]
        for type_, axes, step in zip(kernel.types, kernel.form.axes, STRIDES[self.strides], strict=True):
            words += [CATEGORIES.index(type_.category), type_.kind, len(axes)]
            for axis in axes:
                words += [extents[axis], step]
                step = abs(step) * extents[axis]
        return " ".join(map(str, words))


@dataclass(frozen=True)
class Timing:
    plain: float
    wrapped: float
    is_right: bool

    @property
    def speed(self) -> float:
        return self.plain / self.wrapped

    @property
    def is_cliff(self) -> bool:
        return self.wrapped > CLIFF * self.plain


def all_kernels() -> Iterator[Kernel]:
    for pair, form in product(PAIRS, FORMS):
        if form.suits(pair):
            constants = CONSTANT_EXTENTS if pair in PAIRS_WITH_CONSTANTS else ()
            yield from (Kernel(pair, form, each) for each in (None, "", *constants))


def parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"\d+x\d+x\d+", text):
        raise ValueError(f"{text!r} is not MxKxN")
    m, k, n = map(int, text.split("x"))
    if max(m * k, k * n, m * n) > MOST_DRAWN_WORK:
        raise ValueError(f"an array of {text} has over {MOST_DRAWN_WORK} elements")
    return m, k, n


def drawn_shapes(seed: int) -> list[Shape]:
    """As many as SHAPES has, but none that the limits were tuned on. Most are small, and many are thin."""
    random = Random(seed)

    def extent() -> int:
        short, long = (round(2 ** random.uniform(1, bits)) for bits in (7, 13))
        return random.choices((1, CONSTANT, short, long), weights=(5, 2, 9, 4))[0]

    shapes: list[Shape] = []
    while len(shapes) < len(SHAPES):
        shape = extent(), extent(), extent()
        if prod(shape) <= MOST_DRAWN_WORK and shape not in SHAPES + shapes:
            shapes.append(shape)
    return shapes


def all_cases(shapes: Sequence[Shape]) -> Iterator[Case]:
    for kernel in all_kernels():
        strides = STRIDES if kernel.constants is None else [""]
        fillings = FILLINGS if kernel.pair.result.category == "logical" else [""]
        yield from (Case(kernel, *each) for each in product(filter(kernel.takes, shapes), strides, fillings))


def objects(builder: Builder, side: str, contender: Contender, cases: Sequence[Case]) -> list[Path]:
    """One side's kernels for these cases, in a file for each pair of types and declaration."""
    groups = dict.fromkeys((case.kernel.pair, case.kernel.constants) for case in cases)

    def build(group: tuple[Pair, str | None]) -> Path:
        kernels = [kernel for kernel in all_kernels() if (kernel.pair, kernel.constants) == group]
        stem = f"cliffs-{side}-{kernels[0].name}"
        source = builder.generated(stem, "".join(kernel.source(side) for kernel in kernels))
        return builder.kernels(contender, contender.compiler, stem, [source])

    builder.folder(None).mkdir(parents=True, exist_ok=True)
    builder.folder(contender.prefix)
    with ThreadPoolExecutor(len(CPUS)) as pool:
        return list(pool.map(build, groups))


def build_program(builder: Builder, wrapped: Contender, rival: Contender, cases: Sequence[Case]) -> list[Path]:
    """The program, and a library of the rival's kernels if they call a MATMUL of the same name as ours."""
    compiler, is_gfortran = wrapped.compiler, wrapped.compiler == GFORTRAN
    is_apart = is_gfortran or bool(rival.wrapper)
    plain = objects(builder, "plain", replace(rival, flags=("-fPIC",) * is_apart), cases)
    parts = [*objects(builder, "wrapped", wrapped, cases), builder.c_object("cliffs.c", *["-DGFORTRAN"] * is_gfortran)]
    link = [*driver(wrapped, compiler), *parts, "-Wl,--export-dynamic-symbol=kernel_*"]
    if not is_apart:
        return [builder.build("cliffs", [*link, *plain], wrapped.prefix)]
    library = [*driver(rival, compiler), "-shared", "-Wl,-Bsymbolic", *plain]
    return [builder.build("cliffs", link, wrapped.prefix), builder.build("cliffs.so", library, rival.prefix)]


def time_cases(program: Sequence[Path], cases: Sequence[Case], rounds: int) -> dict[Case, Timing]:
    run = subprocess.run(
        [program[0], str(rounds), *program[1:]],
        input="\n".join(case.request() for case in cases),
        env={**os.environ, "FMATMUL_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    lines = [line.split() for line in run.stdout.splitlines()]
    if len(lines) < len(cases):
        sys.exit(f"the sweep crashed at {cases[len(lines)]}")
    return {case: Timing(float(x), float(y), right == "1") for case, (x, y, right) in zip(cases, lines, strict=True)}


def measure(program: Sequence[Path], cases: Sequence[Case], effort: float) -> dict[Case, Timing]:
    timings = time_cases(program, cases, max(1, round(effort * ROUNDS)))
    losers = [case for case, timing in timings.items() if timing.is_cliff and timing.is_right]
    return timings | time_cases(program, losers, max(1, round(effort * ROUNDS_FOR_LOSERS)))


def print_report(timings: dict[Case, Timing], rival: str, worst: int) -> None:
    groups = defaultdict(list)
    for case, timing in timings.items():
        groups[str(case.kernel.pair)].append(timing)
    groups["all"] = list(timings.values())
    lines = [
        [
            name,
            str(len(group)),
            str(sum(timing.is_cliff for timing in group)),
            figure(geometric_mean(timing.speed for timing in group)),
            figure(min(timing.speed for timing in group)),
        ]
        for name, group in groups.items()
    ]
    header = ("types", "cells", f"lose by over {CLIFF} times", "geometric mean", "worst cell")
    print(f"### cliffs against {rival}\n\n{table(header, lines)}")
    ranked = sorted(timings.items(), key=lambda item: (item[1].is_right, item[1].speed))
    lines = [
        [str(case), figure(timing.speed) if timing.is_right else "wrong", figure(timing.plain), figure(timing.wrapped)]
        for case, timing in ranked[:worst]
    ]
    print(f"The worst cells, in nanoseconds:\n\n{table(('cell', 'speed', rival, 'fmatmul'), lines)}", flush=True)
