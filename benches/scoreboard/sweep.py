"""Speed over size: the cliffs in it, and its plot."""

import math
from html import escape
from itertools import pairwise

from cells import Cell
from measure import Result

# One size is a cliff when its rate is below this share of its smaller neighbour's.
CLIFF = 0.8

WIDTH, HEIGHT = 880, 420
LEFT, RIGHT, TOP, BOTTOM = 60, 680, 40, 370
COLOURS = ("#d55e00", "#999999", "#000000", "#009e73", "#56b4e9", "#0072b2", "#cc79a7")


def gflops(result: Result, name: str) -> float:
    assert isinstance(result.cell, Cell)
    return result.cell.operations / result.seconds[name] / 1e9


def cliffs(results: list[Result], name: str) -> list[tuple[Result, Result]]:
    timed = (result for result in results if name in result.seconds)
    return [(a, b) for a, b in pairwise(timed) if gflops(b, name) < CLIFF * gflops(a, name)]


def ticks(largest: float) -> list[float]:
    """Round values from 0 to at least `largest`."""
    power = 10.0 ** math.floor(math.log10(largest / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 7 >= largest)
    return [step * i for i in range(math.ceil(largest / step) + 1)]


def plot(results: list[Result], names: list[str], title: str) -> str:
    """An SVG picture of GFLOP/s over size, with the first name on top."""
    curves = {name: [(r.cell.m, gflops(r, name)) for r in results if name in r.seconds] for name in names}
    curves = {name: points for name, points in curves.items() if points}
    sizes = ticks(results[-1].cell.m)
    rates = ticks(max(rate for points in curves.values() for _, rate in points))

    def x(size: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * size / sizes[-1], 1)

    def y(rate: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * rate / rates[-1], 1)

    def text(left: float, top: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{left}" y="{top}" font-size="13" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, TOP - 16, f"GFLOP/s of {title}", "start"),
        text((LEFT + RIGHT) / 2, BOTTOM + 38, "rows and columns"),
        *(text(x(size), BOTTOM + 18, f"{size:g}") for size in sizes),
    ]
    for rate in rates:
        parts.append(f'<path d="M{LEFT} {y(rate)}H{RIGHT}" stroke="#e5e5e5"/>')
        parts.append(text(LEFT - 8, y(rate) + 4, f"{rate:g}", "end"))
    for index, (name, points) in reversed(list(enumerate(curves.items()))):
        pen = f'fill="none" stroke="{COLOURS[index]}" stroke-width="{1.2 if index else 2.2}"'
        path = " ".join(f"{x(size)},{y(rate)}" for size, rate in points)
        legend = TOP + 10 + 22 * index
        parts.append(f'<polyline points="{path}" {pen}/>')
        parts.append(f'<path d="M{RIGHT + 14} {legend}h20" {pen}/>')
        parts.append(text(RIGHT + 40, legend + 4, name, "start"))
    return "\n".join([*parts, "</svg>\n"])
