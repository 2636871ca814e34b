"""Builds each contender's programs, and keeps them until their inputs change."""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import fortran
from cells import CATEGORIES, CPUS, Cell, Pair, Type
from contenders import FLANG_19, FLANG_22, GFORTRAN, REFERENCE, Contender
from statements import AnyCell, Suite
from suites import suite_of

Command = list[str | Path]

SOURCES = Path(__file__).resolve().parent
OPTIMISE = ("-O3", "-march=native" if platform.machine() == "x86_64" else "-mcpu=native")


def macros(pair: Pair) -> list[str]:
    result = pair.result
    definitions = []
    for name, type_ in (("X", pair.x), ("Y", pair.y), ("C", result)):
        definitions.append(f"-D{name}_TYPE={fortran.type_name(type_)}")
        definitions.append(f"-D{name}_CATEGORY={CATEGORIES.index(type_.category) + 1}")
    return definitions


def blas_macros(pair: Pair) -> list[str]:
    result = pair.result
    letter = fortran.BLAS_LETTERS[str(result)]
    intrinsic = "real" if result.category == "real" else "cmplx"

    def converted(operand: Type) -> str:
        return "v" if operand == result else f"{intrinsic}(v,kind={result.kind})"

    return [
        f"-DGEMM={letter}gemm",
        f"-DGEMV={letter}gemv",
        f"-DAS_X(v)={converted(pair.x)}",
        f"-DAS_Y(v)={converted(pair.y)}",
    ]


@cache
def version(program: str) -> str:
    return subprocess.check_output([program, "--version"], text=True).splitlines()[0]


@cache
def cpu_name() -> str:
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"


@cache
def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def driver(contender: Contender, compiler: str) -> Command:
    return ["env", f"FMATMUL_FLANG={compiler}", contender.wrapper] if contender.wrapper else [compiler]


def unit(cell: AnyCell) -> Pair | Suite:
    """What one program serves."""
    return cell.pair if isinstance(cell, Cell) else suite_of(cell)


class Builder:
    """Keeps each build under the hash of its command and inputs."""

    def __init__(self, kept: Path) -> None:
        self.kept = kept
        self.locks: dict[Path, threading.Lock] = {}
        self.folders: dict[Path | None, Path] = {None: kept}
        self.programs: dict[tuple[Contender, Pair | Suite], Path] = {}

    def build(self, name: str, command: Command, prefix: Path | None = None, also_reads: Sequence[Path] = ()) -> Path:
        """Runs the command with `-o`, unless that was done before. A Path counts by its contents."""
        words = [digest(word) if isinstance(word, Path) else word for word in (*command, *also_reads)]
        tools = [version(tool) for tool in (FLANG_19, FLANG_22, GFORTRAN) if shutil.which(tool)]
        folder = self.folder(prefix)
        output = folder / f"{short_hash((words, tools, cpu_name()))}-{name}"
        with self.locks.setdefault(output, threading.Lock()):
            if not output.exists():
                sys.stderr.write(f"building {name}\n")
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as scratch:
                    subprocess.run([*command, "-o", name], cwd=scratch, check=True)
                    Path(scratch, name).rename(output)
        return output

    def folder(self, prefix: Path | None) -> Path:
        """Where the builds made with an installation go. Those of its earlier contents, 5 MB each, are deleted."""
        if prefix and prefix not in self.folders:
            files = sorted(path for part in ("bin", "lib") for path in (prefix / part).rglob("*") if path.is_file())
            folder = self.kept / "installed" / short_hash(prefix) / short_hash([digest(path) for path in files])
            for stale in set(folder.parent.glob("*")) - {folder}:
                shutil.rmtree(stale, ignore_errors=True)
            self.folders[prefix] = folder
        return self.folders[prefix]

    def prepare(self, contenders: Sequence[Contender], cells: Sequence[AnyCell]) -> None:
        """Builds the programs for these cells, on all CPUs."""
        jobs = {
            (contender, unit(cell)): (contender, cell)
            for cell in cells
            for contender in (*contenders, *([] if isinstance(cell, Cell) else [REFERENCE]))
            if contender.is_installed and contender.can_do(cell)
        }
        with ThreadPoolExecutor(len(CPUS)) as pool:
            list(pool.map(lambda job: self.program(*job), jobs.values()))

    def program(self, contender: Contender, cell: AnyCell) -> Path:
        served = unit(cell)
        if (contender, served) not in self.programs:
            compiler = contender.compiler_for(cell.pair)
            assert compiler
            stem = re.sub(r"\W+", "-", f"{compiler} {served if isinstance(served, Pair) else served.name}")
            link = [*driver(contender, compiler), self.c_object("timing.c")]
            if isinstance(served, Pair):
                link += self.product_objects(contender, compiler, served)
            else:
                # The runner finds each statement's loop by its name.
                link += [*self.suite_objects(contender, compiler, served), "-Wl,--export-dynamic-symbol=repeat_*"]
            if contender.library:
                link += [str(contender.library), f"-Wl,-rpath,{contender.library.parent}"]
            if contender.calls == "libxsmm":
                link.append("-lxsmmnoblas")
            self.programs[contender, served] = self.build(stem, link, contender.prefix)
        return self.programs[contender, served]

    def c_object(self, source: str, *flags: str) -> Path:
        return self.build(f"{source}.o", ["gcc", "-c", "-O2", *flags, SOURCES / source])

    def generated(self, name: str, text: str) -> Path:
        path = self.kept / f"{short_hash(text)}-{name}.f90"
        with self.locks.setdefault(path, threading.Lock()):
            if not path.exists():
                path.write_text(text)
        return path

    def suite_objects(self, contender: Contender, compiler: str, suite: Suite) -> list[Path]:
        runner = self.c_object("runner.c", *["-DWITH_LIBXSMM"] * (contender.calls == "libxsmm"))
        source = self.generated(f"{suite.name}-callers", fortran.callers(suite))
        callers = self.build(f"{suite.name}-callers.o", [compiler, "-c", "-O2", "-w", source])
        source = self.generated(suite.name, fortran.kernels(suite, contender.calls))
        # One routine gets arrays in one call and their elements in another, or reals of two kinds.
        flags = {"matmul": [], "blas": ["-fallow-argument-mismatch", "-w"], "libxsmm": ["-w"]}[contender.calls]
        return [runner, callers, self.kernels(contender, compiler, suite.name, [*flags, source])]

    def kernels(self, contender: Contender, compiler: str, stem: str, arguments: Command) -> Path:
        """The object under test. No other goes through a wrapper."""
        command = [*driver(contender, compiler), "-c", *OPTIMISE, *contender.flags, *arguments]
        return self.build(f"{stem}.o", command, contender.prefix if contender.wrapper else None)

    def product_objects(self, contender: Contender, compiler: str, pair: Pair) -> list[Path]:
        stem = str(pair).replace("*", "-")
        command: Command = [compiler, "-c", "-O2", "-w", *macros(pair), SOURCES / "worker.F90"]
        worker = self.build(f"{stem}-worker.o", command, also_reads=[SOURCES / "operand.inc"])
        source: Command = [SOURCES / "statement.F90"]
        if contender.calls == "blas":
            source = [*blas_macros(pair), SOURCES / "direct.F90"]
        return [worker, self.kernels(contender, compiler, stem, [*macros(pair), *source])]

    def limits(self) -> Path:
        flags = [*OPTIMISE, "-ffp-contract=fast", "-fopenmp"]
        return self.build("limits", ["gcc", *flags, SOURCES / "limits.c", "-lm"])
