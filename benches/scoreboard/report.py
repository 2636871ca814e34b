"""Markdown tables of results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean, median

from cells import Cell
from measure import FAULTS, Result
from rows import Target

SUMMARY_HEADER = ("class", "geometric mean", "target", "worst cell", "target", "which", "met")


@dataclass(frozen=True)
class Comparison:
    """One of our contenders against a target's peers: a column of speeds, and a line of the summary."""

    heading: str
    contender: str
    target: Target
    # Whether to take the median over the rounds. One lucky turn can hide a few percent between near equals.
    is_paired: bool = False

    def speed(self, result: Result) -> float | None:
        if self.is_paired:
            pairs = result.pairs(self.contender, *self.target.peers)
            return median(theirs / ours for ours, theirs in pairs) if pairs else None
        return result.speed(self.contender, self.target.peers)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[text if "`" in text else text.replace("*", "×") for text in line] for line in (header, *rows)]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    padded = ((text.ljust(width) for text, width in zip(line, widths, strict=True)) for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in padded)


def figure(value: float | None) -> str:
    """Three significant digits."""
    if value is None:
        return "-"
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 99.95 else f"{value:#.3g}"


def times_table(
    comparisons: Sequence[Comparison], names: Sequence[str], results: Sequence[Result], routes: Sequence[str]
) -> str:
    is_quick = median(min(result.seconds.values(), default=0) for result in results) < 1e-6
    unit, scale = ("nanoseconds", 1e9) if is_quick else ("microseconds", 1e6)
    lines = [
        [
            str(result.cell),
            *(figure(comparison.speed(result)) for comparison in comparisons),
            *(result.absent.get(name) or figure(result.seconds[name] * scale) for name in names),
            route,
        ]
        for result, route in zip(results, routes, strict=True)
    ]
    header = ["cell", *(comparison.heading for comparison in comparisons), *names, "route"]
    return f"Times are {unit}.\n\n{table(header, lines)}"


def summaries(comparison: Comparison, results: Sequence[Result]) -> list[list[str]]:
    """libxsmm is by far the hardest peer, so the cells that it can do also get a line of their own."""
    lines = [summary(comparison, results)]
    if "libxsmm" in comparison.target.peers:
        target = replace(comparison.target, title=f"{comparison.target.title}: the cells that libxsmm can do")
        lines.append(summary(replace(comparison, target=target), [r for r in results if "libxsmm" in r.seconds]))
    return lines


def summary(comparison: Comparison, results: Sequence[Result]) -> list[str]:
    """A line of the summary. Wide values stand for "any input", so they count for the worst cell only."""
    target = comparison.target
    wanted_mean, wanted_worst = (str(wanted or "-") for wanted in (target.mean, target.worst))
    speeds = {result.cell: speed for result in results if (speed := comparison.speed(result))}
    if not speeds:
        return [target.title, "-", wanted_mean, "-", wanted_worst, "-", "not measured"]
    typical = [speed for cell, speed in speeds.items() if not (isinstance(cell, Cell) and cell.values == "wide")]
    mean = geometric_mean(typical or speeds.values())
    cell, worst = min(speeds.items(), key=lambda item: item[1])
    missing = [peer for peer in target.peers if any(result.absent.get(peer) == "missing" for result in results)]
    if any(result.absent.get(comparison.contender) in FAULTS for result in results):
        met = "no: wrong or crashed"
    elif missing:
        met = f"not judged without {', '.join(missing)}"
    elif target.mean:
        met = "yes" if mean >= target.mean and worst >= (target.worst or 0) else "no"
    else:
        met = "-"
    return [target.title, figure(mean), wanted_mean, figure(worst), wanted_worst, str(cell), met]
