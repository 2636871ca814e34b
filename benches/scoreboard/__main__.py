"""Times MATMUL statements in real Fortran programs, with fmatmul and with its peers.

Markdown goes to standard output and progress to standard error. `scripts/setup bench` installs the peers.

A cell is TYPE[*TYPE] SIZE|MxKxN, then any of:
  tn, nt       the first or the second operand is transposed
  mv, vm       matrix times rank-1 vector, or the reverse
  block, alternate, reversed, component
               operands are part of a taller array, every other row, upside down, or in a derived type
  sparse, wide few true values, or a wide range of exponents
  threads      every CPU instead of one
"""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from board import Scoreboard
from building import SOURCES, Builder
from cells import Cell
from cliffs import Shape, parse_shape
from rows import ROWS

REPOSITORY = SOURCES.parent.parent
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fmatmul"


def cell_argument(text: str) -> Cell:
    try:
        return Cell.parse(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def shape_list(text: str) -> list[Shape]:
    try:
        return [parse_shape(each) for each in text.split(",")]
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def installation(text: str) -> Path:
    if not Path(text, "lib/libfmatmul.a").exists():
        raise argparse.ArgumentTypeError(f"{text} has no lib/libfmatmul.a")
    return Path(text).resolve()


def parse_options() -> argparse.Namespace:
    names = [*(row.name for row in ROWS), "limits", "cliffs"]
    parser = argparse.ArgumentParser(
        "scripts/bench", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(names)} (default: all)")
    add("--match", type=re.compile, default="", metavar="REGEX", help="only the cells whose name matches")
    add("--largest", type=int, metavar="N", help="only the cells with no more work than N x N x N")
    add("--cell", type=cell_argument, action="append", default=[], help="time this cell, such as 'real8 60x6x60 tn'")
    add("--gfortran", action="store_true", help="time fmatmul-gfortran and the preloaded library, beside gfortran")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--backends", action="store_true", help="compare auto with each forced back end, not with the peers")
    instead("--against", type=installation, metavar="DIR", help="compare with this installation, not with the peers")
    add(
        "--sweep", type=cell_argument, metavar="CELL", help="time sizes from 1 up, such as 'real8 300', and list cliffs"
    )
    add("--worst", type=int, default=10, metavar="N", help="how many cells the row cliffs lists (default: 10)")
    shapes = parser.add_mutually_exclusive_group().add_argument
    shapes("--seed", type=int, metavar="N", help="draw the shapes of the row cliffs at random, from this seed")
    shapes("--shapes", type=shape_list, metavar="MxKxN,...", help="give the row cliffs these shapes")
    add("--step", type=int, default=1, help="the sweep's step (default: 1)")
    add("--plot", type=Path, metavar="SVG", help="write the sweep's plot")
    add("--without", type=re.compile, default="^$", metavar="REGEX", help="leave out the contenders whose name matches")
    add("--effort", type=float, default=1, metavar="FACTOR", help="scale the number of rounds (default: 1)")
    add("--passes", type=int, default=1, metavar="N", help="go through each row N times, for a machine that is noisy")
    add("--quick", action="store_true", help="a third of the rounds, no cell above 1000 a side, and no extra columns")
    add("--prefix", type=installation, metavar="DIR", help="time this installation (default: install the checkout)")
    add("--peers", type=Path, default=TOOLS / "peers", metavar="DIR", help="where lib/ has OpenBLAS and MKL")
    add("--build-only", action="store_true", help="build the programs and time nothing")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"no such row: {', '.join(unknown)}; the rows are {', '.join(names)}")
    if options.plot and not options.sweep:
        parser.error("--plot needs --sweep")
    if options.gfortran and options.backends:
        parser.error("--backends goes through the flang wrapper only")
    if options.step < 1 or options.effort <= 0 or options.passes < 1:
        parser.error("--step, --effort and --passes must be positive")
    if options.against and options.passes > 1:
        parser.error("--against compares round by round, so it takes one pass")
    if not (options.rows or options.cell or options.sweep):
        options.rows = [row.name for row in ROWS if row.gfortran or not options.gfortran]
        if not (options.gfortran or options.against):
            options.rows += ["limits", "cliffs"]
    if options.quick:
        options.effort /= 3
        options.largest = options.largest or 1000
    return options


def main() -> int:
    # Unwinding ends the stopped workers, which cannot notice that their driver has gone.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    options = parse_options()
    if not options.prefix:
        options.prefix = REPOSITORY / "target/scoreboard/prefix"
        subprocess.run([REPOSITORY / "scripts/install", "--prefix", options.prefix], stdout=sys.stderr, check=True)
    board = Scoreboard(options, Builder(TOOLS / "scoreboard"))
    if not board.subject.is_installed:
        sys.exit(f"this needs {board.subject.compiler} and {board.subject.wrapper}")
    board.print_all()
    if board.failed:
        print("fmatmul crashed or gave a wrong result", file=sys.stderr)
    return int(board.failed)


if __name__ == "__main__":
    sys.exit(main())
