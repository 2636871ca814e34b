"""Bare products on assumed-shape arrays, of any types, shape and layout."""

import os
import re
from dataclasses import dataclass, replace

CATEGORIES = ("integer", "real", "complex", "logical")
CPUS = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Type:
    category: str
    kind: int

    def __str__(self) -> str:
        return f"{self.category}{self.kind}"


@dataclass(frozen=True)
class Pair:
    x: Type
    y: Type

    def __str__(self) -> str:
        return str(self.x) if self.x == self.y else f"{self.x}*{self.y}"

    @property
    def result(self) -> Type:
        both = (self.x, self.y)
        deciding = [t for t in both if t.category != "integer"] or both
        category = max((t.category for t in both), key=CATEGORIES.index)
        return Type(category, max(t.kind for t in deciding))

    @property
    def has_blas(self) -> bool:
        return self.result.category in ("real", "complex") and self.result.kind in (4, 8)


CHOICES = {
    "form": ("nn", "tn", "nt", "mv", "vm"),
    "layout": ("whole", "block", "alternate", "reversed", "component"),
    "values": ("random", "sparse", "wide"),
}


@dataclass(frozen=True)
class Cell:
    """One statement, written as in `real8 60x6x60 tn` or `real4*real8 512 alternate threads`."""

    pair: Pair
    m: int
    k: int
    n: int
    form: str = "nn"
    layout: str = "whole"
    values: str = "random"
    threads: bool = False

    @staticmethod
    def parse(text: str) -> "Cell":
        kind = rf"({'|'.join(CATEGORIES)})(\d+)"
        size = r"([1-9]\d*)"
        match = re.fullmatch(rf"{kind}(?:\*{kind})? {size}(?:x{size}x{size})?((?: \w+)*)", text)
        if not match:
            raise ValueError(f"'{text}' is not like 'real8 60x6x60 tn'")
        x = Type(match[1], int(match[2]))
        y = Type(match[3], int(match[4])) if match[3] else x
        m, k, n = (int(match[i] or match[5]) for i in (5, 6, 7))
        words = match[8].split()
        chosen = {name: w for name, known in CHOICES.items() for w in words if w in known}
        if unknown := set(words) - set(chosen.values()) - {"threads"}:
            raise ValueError(f"'{text}' has unknown or conflicting words: {', '.join(unknown)}")
        form, layout, values = (chosen.get(name, known[0]) for name, known in CHOICES.items())
        if (form == "mv" and n != 1) or (form == "vm" and m != 1):
            raise ValueError(f"'{text}': mv needs n = 1, and vm needs m = 1")
        if layout == "component" and form != "nn":
            raise ValueError(f"'{text}': components are timed in the nn form only")
        return Cell(Pair(x, y), m, k, n, form, layout, values, "threads" in words)

    def __str__(self) -> str:
        shape = str(self.m) if self.m == self.k == self.n else f"{self.m}x{self.k}x{self.n}"
        words = [getattr(self, name) for name, known in CHOICES.items() if getattr(self, name) != known[0]]
        return " ".join([str(self.pair), shape, *words, *["threads"] * self.threads])

    @property
    def volume(self) -> int:
        return self.m * self.k * self.n

    @property
    def operations(self) -> int:
        """Real multiplications and additions."""
        complex_operands = sum(t.category == "complex" for t in (self.pair.x, self.pair.y))
        return self.volume << (1 + complex_operands)

    def resized(self, size: int) -> "Cell":
        return replace(self, m=size, k=size, n=size)
