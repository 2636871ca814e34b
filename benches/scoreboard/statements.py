"""Cells whose source is generated: any statement, with the declarations that real programs give its arrays."""

import math
import re
from dataclasses import dataclass

from cells import Cell, Pair

SCALARS = ("alpha", "beta", "det", "w")


@dataclass(frozen=True)
class Array:
    name: str
    # Sums of products of m, k, n and numbers.
    extents: list[str]


@dataclass(frozen=True)
class Form:
    """A statement, and what an expert would write in its place."""

    code: str
    # As in "c(m,n) a(m,k) b(k,n)". The first is the result, and the expert's work array is among them.
    arrays: str
    # Calls of GEMM, GEMV, SYRK and HERK, without the type's letter.
    blas: str | None = None
    # The arrays that libxsmm's kernel takes, and how: "nn", "nt", or "row" for a vector of m that it makes as a row.
    libxsmm: str | None = None
    # Whether the statement feeds on its own result. Then the second array is a reflection, which keeps its norm.
    rotates: bool = False
    # Whether the caller passes every other element or row of arrays twice as tall.
    strided: bool = False

    @property
    def parsed_arrays(self) -> list[Array]:
        return [Array(name, extents.split(",")) for name, extents in re.findall(r"(\w+)\((.*?)\)", self.arrays)]

    @property
    def scalars(self) -> list[str]:
        return [name for name in SCALARS if re.search(rf"\b{name}\b", self.code)]


@dataclass(frozen=True)
class Statement:
    """A form with a type, extents and declarations."""

    pair: Pair
    form: Form
    m: int
    k: int
    n: int
    # None for assumed shape. Else the shapes are explicit, and these extents are constants: "", "mk", "mkn".
    constants: str | None = None
    threads: bool = False

    def __str__(self) -> str:
        words = [str(self.pair), str(self.m) if self.m == self.k == self.n else f"{self.m}x{self.k}x{self.n}"]
        if self.constants is not None:
            words.append(
                {"": "explicit", "mkn": "constant"}.get(self.constants, f"constant {','.join(self.constants)}")
            )
        return " ".join([*words, *["strided"] * self.form.strided, *["threads"] * self.threads, f"`{self.form.code}`"])

    @property
    def volume(self) -> int:
        return self.m * self.k * self.n

    def size(self, extent: str) -> int:
        def value(factor: str) -> int:
            return int({"m": self.m, "k": self.k, "n": self.n}.get(factor, factor))

        return sum(math.prod(map(value, term.split("*"))) for term in extent.split("+"))

    def elements(self, array: Array) -> int:
        return math.prod(map(self.size, array.extents)) * (2 if self.form.strided else 1)


AnyCell = Cell | Statement


@dataclass(frozen=True, eq=False)
class Suite:
    """The statements that are compiled together. A statement's place in it is its number."""

    name: str
    statements: tuple[Statement, ...]

    def request(self, statement: Statement) -> str:
        """What runner.c needs to make the statement's arrays."""
        form, type_ = statement.form, statement.pair.result
        words = [
            self.statements.index(statement),
            *(statement.m, statement.k, statement.n),
            statement.size(form.parsed_arrays[1].extents[0]) if form.rotates else 0,
            form.libxsmm.split()[-1] if form.libxsmm else "none",
            *map(statement.elements, form.parsed_arrays),
        ]
        return f"cell {type_.category} {type_.kind} {' '.join(map(str, words))}"
