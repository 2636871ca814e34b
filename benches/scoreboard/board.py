"""Decides who meets whom in each row, has the cells measured, and prints the tables."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from statistics import median

import cliffs
import sweep
from building import OPTIMISE, Builder, cpu_name
from cells import CPUS, Cell
from contenders import BACKENDS, LINKED, PRELOADED, WITHOUT_BLAS, WRAPPED, WRAPPED_GFORTRAN, Contender, ours, peers
from measure import FAULTS, Arena, Result, route
from report import SUMMARY_HEADER, Comparison, figure, summaries, table, times_table
from rows import GFORTRANS, ROWS, Row, Target
from statements import AnyCell
from suites import ELEMENT_LOOPS

BASELINE = "baseline"
# What a change may lose against the baseline: 3% of a class's speed, and this much of a call.
LEAST_SPEED, MOST_NANOSECONDS_LOST = 0.97, 1
LEGEND = """\
A time is that of one statement, the best of alternating rounds. "Speed" is the best rival's time over ours.
A rival is "dropped" when it was far behind on a smaller size, and "n/a" when it cannot do the statement.
"""


def chosen_row(cells: list[Cell]) -> Row:
    return Row("chosen cells", cells, Target("chosen cells", 1.0, 0.9))


class Scoreboard:
    def __init__(self, options: argparse.Namespace, builder: Builder) -> None:
        self.options = options
        self.builder = builder
        libraries = options.peers.resolve()
        self.ours = ours(options.prefix, libraries)
        self.subject = self.ours[WRAPPED_GFORTRAN if options.gfortran else WRAPPED]
        self.contenders = self.ours | {peer.name: peer for peer in peers(libraries)}
        if options.against:
            self.contenders[BASELINE] = replace(ours(options.against, libraries)[self.subject.name], name=BASELINE)
        self.results: dict[Comparison, list[Result]] = {}
        self.failed = False

    def wanted(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if not self.options.without.search(name)]

    def rows(self) -> list[Row]:
        options = self.options
        rows = [*(row for row in ROWS if row.name in options.rows), chosen_row(options.cell)]

        def is_wanted(cell: AnyCell) -> bool:
            return bool(options.match.search(str(cell))) and not (options.largest and cell.volume > options.largest**3)

        rows = [replace(row, cells=list(filter(is_wanted, row.cells))) for row in rows]
        return [row for row in rows if row.cells]

    def comparisons(self, row: Row) -> list[Comparison]:
        """The one that the row is judged by, then the extra columns."""
        options, title = self.options, row.flang.title
        extras = []
        if options.against:
            target = Target(title, LEAST_SPEED, peers=(BASELINE,))
        elif options.backends:
            target = Target(f"{title}: auto", 1.0, 0.9, BACKENDS)
        elif options.gfortran:
            target = row.gfortran or Target(title, peers=GFORTRANS)
            preloaded = Target(f"{target.title}: preloaded", peers=target.peers)
            extras.append(Comparison("speed, preloaded", PRELOADED, preloaded))
        else:
            target = row.flang
            if row.without_blas:
                extras.append(Comparison("speed, no BLAS", WITHOUT_BLAS, row.without_blas))
            linked = Target(f"{title}: {LINKED} over flang 19", 1.0, 1.0, ("flang 19",))
            if isinstance(row.cells[0], Cell):
                extras.append(Comparison("speed over flang 19", LINKED, linked))
            extras = [] if options.quick else extras
        extras = [extra for extra in extras if self.wanted([extra.contender])]
        return [Comparison("speed", self.subject.name, target, is_paired=bool(options.against)), *extras]

    def measure(
        self, cells: Sequence[AnyCell], names: Sequence[str], rivals: Sequence[str] = (), effort: float = 1
    ) -> list[Result]:
        contenders = [self.contenders[name] for name in names]
        self.builder.prepare(contenders, cells)
        if self.options.build_only:
            return []
        passes = [self.measure_once(cells, contenders, rivals, effort) for _ in range(self.options.passes)]
        return [reduce(Result.joined, results) for results in zip(*passes, strict=True)]

    def measure_once(
        self, cells: Sequence[AnyCell], contenders: list[Contender], rivals: Sequence[str], effort: float
    ) -> list[Result]:
        with Arena(self.builder, contenders, rivals, effort * self.options.effort) as arena:
            for number, cell in enumerate(cells, 1):
                result = arena.measure(cell)
                self.failed |= any(result.absent.get(name) in FAULTS for name in self.ours)
                speed = figure(result.speed(self.subject.name, rivals))
                print(f"[{number}/{len(cells)}] {cell}: {speed}", file=sys.stderr)
            return arena.results

    def print_all(self) -> None:
        if not self.options.build_only:
            print(f"{cpu_name()}, {len(CPUS)} CPUs, `{' '.join(OPTIMISE)}`.\n{LEGEND}")
        for row in self.rows():
            start = time.monotonic()
            self.print_row(row)
            print(f"{row.name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
        if self.options.against:
            self.print_call_cost()
        if "limits" in self.options.rows:
            self.print_limits()
        if "cliffs" in self.options.rows:
            self.print_cliffs()
        if self.options.sweep:
            self.print_sweep(self.options.sweep)
        if self.results:
            judged_first = sorted(self.results, key=lambda comparison: comparison.contender != self.subject.name)
            lines = [line for each in judged_first for line in summaries(each, self.results[each])]
            print(f"### summary\n\n{table(SUMMARY_HEADER, lines)}", end="")

    def print_row(self, row: Row) -> None:
        comparisons = self.comparisons(row)
        rivals = self.wanted(comparisons[0].target.peers)
        names = [*(comparison.contender for comparison in comparisons), *rivals]
        results = self.measure(row.cells, names, rivals)
        if not results:
            return
        routes = [route(self.builder, self.subject, r.cell) if self.subject.name in r.seconds else "-" for r in results]
        print(f"### {row.name}\n\n{times_table(comparisons, names, results, routes)}", flush=True)
        for comparison in comparisons:
            self.results.setdefault(comparison, []).extend(results)

    def print_call_cost(self) -> None:
        """A 4x4 product of run-time shape is mostly the cost of getting to the first multiplication."""
        cell, names = Cell.parse("real8 4"), [self.subject.name, BASELINE]
        # Each measurement starts new processes, whose addresses alone are worth a nanosecond.
        results = [result for _ in range(9) for result in self.measure([cell], names, [BASELINE])]
        pairs = [pair for result in results for pair in result.pairs(*names)]
        if not pairs:
            return
        new, old = (median(times) * 1e9 for times in zip(*pairs, strict=True))
        lost = median(now - before for now, before in pairs) * 1e9
        met = "yes" if lost <= MOST_NANOSECONDS_LOST else "no"
        line = [str(cell), f"{new:.1f}", f"{old:.1f}", f"{lost:+.1f}", f"at most +{MOST_NANOSECONDS_LOST}", met]
        header = ["cell", *names, "difference", "target", "met"]
        print(
            f"### cost of a call\n\nTimes are nanoseconds, as medians over the rounds.\n\n{table(header, [line])}",
            flush=True,
        )

    def print_limits(self) -> None:
        """Our share of what the hardware can do, on a product bound by arithmetic and on some bound by memory."""
        program = self.builder.limits()
        lines = []
        for threads in sorted({1, len(CPUS)}):
            square = replace(Cell.parse("real8 1536"), threads=threads > 1)
            vectors = [Cell.parse(f"real8 {shape}") for shape in ("8000x6000x1 mv", "1x6000x8000 vm")]
            cells: list[AnyCell] = [square, *(replace(cell, threads=threads > 1) for cell in vectors)]
            if threads == 1:
                cells += ELEMENT_LOOPS.statements
            results = self.measure(cells, [self.subject.name])
            if not results:
                return
            output = subprocess.check_output([program], env={"OMP_NUM_THREADS": str(threads)})
            peak, bandwidth, one_stream = map(float, output.split())
            for result in results:
                if seconds := result.seconds.get(self.subject.name):
                    work, limit, unit = (8 * result.cell.volume, bandwidth, "GB/s")
                    if result.cell == square:
                        work, limit, unit = (square.operations, peak, "GFLOP/s")
                    rate = work / seconds / 1e9
                    rates = (f"{figure(value)} {unit}" for value in (rate, limit))
                    of_one_stream = "" if result.cell == square else f"{rate / one_stream:.0%}"
                    lines.append([str(result.cell), *rates, f"{rate / limit:.0%}", of_one_stream])
        header = ("cell", "fmatmul", "FMA peak or read bandwidth", "share", "share of one stream")
        print(f"### limits\n\n{table(header, lines)}", flush=True)

    def print_cliffs(self) -> None:
        seed = self.options.seed
        shapes = self.options.shapes or (cliffs.SHAPES if seed is None else cliffs.drawn_shapes(seed))
        cases = [case for case in cliffs.all_cases(shapes) if self.options.match.search(str(case))]
        cases = [case for case in cases if not (self.options.gfortran and case.crashes_libgfortran)]
        if not cases:
            return
        plain = Contender("plain gfortran" if self.options.gfortran else "plain flang 22", self.subject.compiler)
        rival = self.contenders.get(BASELINE, plain)
        program = cliffs.build_program(self.builder, self.subject, rival, cases)
        if not self.options.build_only:
            timings = cliffs.measure(program, cases, self.options.effort)
            self.failed |= not all(timing.is_right for timing in timings.values())
            cliffs.print_report(timings, rival.name, self.options.worst)

    def print_sweep(self, largest: Cell) -> None:
        rivals = self.comparisons(chosen_row([largest]))[0].target.peers
        names = [self.subject.name, *self.wanted(rivals)]
        cells = [largest.resized(size) for size in range(1, largest.m + 1, self.options.step)]
        results = self.measure(cells, names, rivals, effort=0.5)
        if not results:
            return
        lines = [
            [
                str(result.cell),
                figure(result.speed(self.subject.name, rivals)),
                *(result.absent.get(name) or figure(sweep.gflops(result, name)) for name in names),
            ]
            for result in results
        ]
        print(f"### sweep, in GFLOP/s\n\n{table(('cell', 'speed', *names), lines)}")
        drops = [
            [str(after.cell), *(figure(sweep.gflops(result, self.subject.name)) for result in (before, after))]
            for before, after in sweep.cliffs(results, self.subject.name)
        ]
        print(f"### cliffs\n\n{table(('cell', 'GFLOP/s at the size before', 'GFLOP/s'), drops)}")
        if self.options.plot:
            threads = f"{len(CPUS)} threads" if largest.threads else "one thread"
            title = f"c = matmul(a, b), {largest.pair}, {threads}, {cpu_name()}"
            self.options.plot.write_text(sweep.plot(results, names, title))
