"""The rows of the scoreboard: each class's cells, and its targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cells import Cell
from statements import AnyCell
from suites import CONSTANT, PARTLY_CONSTANT, RAGGED, STATEMENTS, TINY

GFORTRANS = ("gfortran", "gfortran + OpenBLAS")
BEST_PEER = ("flang 19", "flang 22", *GFORTRANS, "OpenBLAS", "MKL")
WITH_LIBXSMM = (*BEST_PEER, "libxsmm")


@dataclass(frozen=True)
class Target:
    """The speed wanted over the best of some peers. Rows with the same target share a line of the summary."""

    title: str
    mean: float | None = None
    worst: float | None = None
    peers: tuple[str, ...] = BEST_PEER


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[AnyCell]
    flang: Target
    gfortran: Target | None = None
    # The target for a machine that has no BLAS, where ours would use one.
    without_blas: Target | None = None


def cells(types: Iterable[str], *shapes: object) -> list[Cell]:
    return [Cell.parse(f"{pair} {shape}") for shape in shapes for pair in types]


BLAS_TYPES = ("real4", "real8", "complex4", "complex8")
REALS = ("real4", "real8")

SMALL = [
    *cells(BLAS_TYPES, 2, 3, 4, 7, 8, 13, 16, 27, 32, 45, 64),
    *cells(("real8", "complex8"), "6 tn", "24 tn", "9 nt", "40 nt", "60x6x60", "5x33x18"),
]
SKINNY = [
    *cells(("real4", "real8", "complex8"), "4000x8x8", "8x4000x8", "1000x16x1000", "4x4x10000"),
    *cells(("real8", "complex8"), "60x60x1 mv", "1x60x60 vm", "500x500x1 mv", "1x500x500 vm"),
    *cells(REALS, "60x60x1", "784x64x1 mv", "1x784x64 vm", "1x300x300"),
    *cells(REALS, "3072x768x1 mv", "3072x768x1", "3072x768x1 tn", "1x3072x768 vm"),
    *cells(("real4",), "3072x768x19 tn"),
]
# Every type and form starts small, so that a hopeless peer is known before the long cells.
LARGE = [
    *cells(BLAS_TYPES, 128, "128 tn", "128 nt", 257, "500 tn", "500 nt", 1000),
    *cells(("real4",), "2048 nt"),
    *cells(("real8", "complex4"), 2048),
    *cells(("complex8",), "2048 tn"),
]
SECTIONS = [
    *cells(("real8",), "512 block", "512 tn alternate"),
    *cells(("real4", "real8", "complex8"), "512 alternate"),
    *cells(("real8", "complex8"), "512 reversed", "512 component"),
    *cells(("real4*real8", "integer4*real8", "real8*complex8", "complex4*real4"), 512),
]


GFORTRAN_SMALL = Target("small, skinny and matrix-vector", 1.5, 0.9, GFORTRANS)
GFORTRAN_TINY = Target("tiny, constant and partly constant", 1.1, 0.8, ("gfortran",))


def large_row(name: str, threads: bool) -> Row:
    which = "all threads" if threads else "one thread"
    return Row(
        name,
        [replace(cell, threads=threads) for cell in LARGE],
        flang=Target(f"large, {which}", 1.05, 0.95),
        gfortran=Target(f"large, {which}", 1.0, 0.9, GFORTRANS),
        without_blas=Target(f"large, no BLAS installed, {which}", 0.9, 0.8),
    )


ROWS = [
    Row("statements", STATEMENTS.statements, Target("whole statements", 1.15, 0.9)),
    Row("tiny", TINY.statements, Target("tiny", 0.8, 0.5, WITH_LIBXSMM), GFORTRAN_TINY),
    Row("constant", CONSTANT.statements, Target("constant extents", 1.1, 0.85, WITH_LIBXSMM), GFORTRAN_TINY),
    Row("ragged", RAGGED.statements, Target("ragged", 1.05, 0.7, WITH_LIBXSMM)),
    Row(
        "partly",
        PARTLY_CONSTANT.statements,
        Target("partly constant, strided and in place", 1.3, 0.9, ("flang 22",)),
        GFORTRAN_TINY,
    ),
    Row("small", SMALL, Target("small", 2, 1.0), GFORTRAN_SMALL),
    Row("skinny", SKINNY, Target("skinny and matrix-vector", 1.5, 0.95), GFORTRAN_SMALL),
    large_row("large", threads=False),
    large_row("threads", threads=True),
    Row("sections", SECTIONS, Target("sections and mixed types", 1.5, 1.0)),
    Row("integer", cells((f"integer{kind}" for kind in (1, 2, 4, 8)), 512), Target("integer", 2, 1.5)),
    # These are far ahead of every peer. They must lose nothing from release to release, which --against shows.
    Row("logical", cells(("logical4",), 512, "512 sparse", 2048, "2048 sparse"), Target("logical")),
    Row("real10", cells(("real10",), 200, "200 wide", 512), Target("real(10)")),
    Row("real16", cells(("real16",), 200, "200 wide", 512), Target("real(16)")),
]
