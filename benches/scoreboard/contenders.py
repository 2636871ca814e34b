"""Who is measured: the peers, and each way to use fmatmul."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from cells import Cell, Pair
from fortran import can_call
from statements import AnyCell

FLANG_19, FLANG_22, GFORTRAN = "flang-new-19", "flang-22", "gfortran"

WRAPPED, WITHOUT_BLAS, LINKED = "fmatmul", "fmatmul, no BLAS", "flang 19 + fmatmul"
WRAPPED_GFORTRAN, PRELOADED = "fmatmul-gfortran", "gfortran, preloaded"
BACKENDS = ("blas", "native", "loops")


@dataclass(frozen=True)
class Contender:
    name: str
    compiler: str
    # What stands in the source: "matmul", the "blas" calls that an expert would write, or a "libxsmm" kernel.
    calls: str = "matmul"
    flags: tuple[str, ...] = ()
    library: Path | None = None
    # The installation of fmatmul that goes into its programs.
    prefix: Path | None = None
    wrapper: Path | None = None
    needs_blas: bool = False
    settings: dict[str, str] = field(default_factory=dict, compare=False)

    def compiler_for(self, pair: Pair) -> str | None:
        """None where this contender has no way to multiply the pair."""
        if self.needs_blas and not pair.has_blas:
            return None
        # Debian builds flang 22 without real(16).
        if self.compiler == FLANG_22 and pair.result.kind == 16 and pair.result.category != "integer":
            return FLANG_19 if self.wrapper else None
        return self.compiler

    def can_do(self, cell: AnyCell) -> bool:
        return bool(self.compiler_for(cell.pair)) and (isinstance(cell, Cell) or can_call(cell, self.calls))

    @property
    def is_installed(self) -> bool:
        files = (path for path in (self.library, self.wrapper) if path)
        return bool(shutil.which(self.compiler)) and all(path.exists() for path in files)


# Its results are what the generated statements are checked against.
REFERENCE = Contender("gfortran", GFORTRAN)


def peers(blas_prefix: Path) -> list[Contender]:
    openblas, mkl = (blas_prefix / "lib" / name for name in ("libopenblas.so", "libmkl_rt.so"))
    with_blas = Contender("gfortran + OpenBLAS", GFORTRAN, library=openblas, needs_blas=True)
    return [
        Contender("flang 19", FLANG_19),
        Contender("flang 22", FLANG_22),
        REFERENCE,
        replace(with_blas, flags=("-fexternal-blas",)),
        replace(with_blas, name="OpenBLAS", calls="blas"),
        replace(with_blas, name="MKL", calls="blas", library=mkl),
        Contender("libxsmm", FLANG_22, calls="libxsmm", library=Path("/usr/lib/libxsmm.a")),
    ]


def ours(prefix: Path, blas_prefix: Path) -> dict[str, Contender]:
    """Each way to use fmatmul, by name. It gets the same OpenBLAS as the peers."""
    openblas = blas_prefix / "lib/libopenblas.so"
    settings = {"FMATMUL_BLAS": str(openblas)} if openblas.exists() else {}
    wrapped = Contender(WRAPPED, FLANG_22, prefix=prefix, wrapper=prefix / "bin/fmatmul-flang", settings=settings)
    forced = [
        replace(wrapped, name=name, needs_blas=name == "blas", settings={**settings, "FMATMUL_BACKEND": name})
        for name in BACKENDS
    ]
    contenders = [
        wrapped,
        *forced,
        replace(wrapped, name=WITHOUT_BLAS, settings={"FMATMUL_BLAS": "none"}),
        replace(wrapped, name=LINKED, compiler=FLANG_19, wrapper=None, library=prefix / "lib/libfmatmul.a"),
        replace(wrapped, name=WRAPPED_GFORTRAN, compiler=GFORTRAN, wrapper=prefix / "bin/fmatmul-gfortran"),
        Contender(PRELOADED, GFORTRAN, settings={**settings, "LD_PRELOAD": str(prefix / "lib/libfmatmul.so")}),
    ]
    return {contender.name: contender for contender in contenders}
