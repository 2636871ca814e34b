"""Writes a suite's two source files: the kernels, and the loops that call them."""

import re
from dataclasses import replace

from cells import Type
from statements import Statement, Suite

BLAS_LETTERS = {"real4": "s", "real8": "d", "complex4": "c", "complex8": "z"}
# Any update stays bounded, or grows by the same amount each time, with these.
SCALAR_VALUES = {"alpha": "(0.75, -0.375)", "beta": "0.625", "det": "1.125", "w": "0.3125"}

LIBXSMM_CALL = """\
  interface
    subroutine libxsmm_multiply(a, b, c) bind(c)
      {type} :: a, b, c
    end subroutine
  end interface
  call libxsmm_multiply({first_elements})"""

# SYRK and HERK leave one triangle undone. Blocks keep the copy in the cache.
MIRROR = """\
  do jj = 1, n, 32
    do ii = jj, n, 32
      do j = jj, min(jj + 31, n)
        do i = max(ii, j + 1), min(ii + 31, n)
          c(i,j) = {element}
        end do
      end do
    end do
  end do"""


def type_name(type_: Type) -> str:
    return f"{type_.category}({type_.kind})"


def can_call(statement: Statement, calls: str) -> bool:
    """Whether the statement can be written with "matmul", with a "blas", or with "libxsmm"."""
    if calls == "blas":
        return statement.pair.has_blas and bool(statement.form.blas)
    if calls == "libxsmm":
        return statement.pair.has_blas and statement.pair.result.category == "real" and bool(statement.form.libxsmm)
    return True


def body(statement: Statement, calls: str) -> str:
    form, type_ = statement.form, statement.pair.result
    if not can_call(statement, calls):
        return "  error stop"
    if calls == "blas" and form.blas:
        code = re.sub(r"\b(GEMM|GEMV|SYRK|HERK)\b", rf"call {BLAS_LETTERS[str(type_)]}\1", form.blas)
        code = code.replace("MIRROR", MIRROR.format(element="conjg(c(j,i))" if "HERK" in code else "c(j,i)"))
        constants = f"  {type_name(type_)}, parameter :: one = 1, zero = 0"
        return "\n".join([constants, "  integer :: ii, jj", *code.split("; ")])
    if calls == "libxsmm" and form.libxsmm:
        first = {array.name: f"{array.name}({','.join('1' * len(array.extents))})" for array in form.parsed_arrays}
        first_elements = ", ".join(first[name] for name in form.libxsmm.split()[:3])
        return LIBXSMM_CALL.format(type=type_name(type_), first_elements=first_elements)
    return f"  {form.code}"


def arguments(statement: Statement, array_suffixes: dict[str, str] | None = None) -> str:
    arrays = [array.name + (array_suffixes or {}).get(array.name, "") for array in statement.form.parsed_arrays]
    extents = [extent for extent in "mkn" if extent not in (statement.constants or "")]
    return ", ".join([*arrays, *statement.form.scalars, *extents])


def heading(statement: Statement, name: str) -> str:
    """A kernel's first line, and the declarations of its arguments."""
    element = type_name(statement.pair.result)
    lines = [f"subroutine {name}({arguments(statement)})", "implicit none"]
    for extent in "mkn":
        is_constant = extent in (statement.constants or "")
        value = statement.size(extent)
        lines.append(f"integer, parameter :: {extent} = {value}" if is_constant else f"integer, intent(in) :: {extent}")
    for index, array in enumerate(statement.form.parsed_arrays):
        shape = ",".join(":" * len(array.extents) if statement.constants is None else array.extents)
        intent = "inout" if index == 0 or array.name == "t" else "in"
        lines.append(f"{element}, intent({intent}) :: {array.name}({shape})")
    lines += [f"{element}, intent(in) :: {scalar}" for scalar in statement.form.scalars]
    return "\n  ".join(lines)


def kernel_names(suite: Suite) -> dict[Statement, str]:
    """Statements that differ only in run-time extents share a kernel."""
    numbers: dict[Statement, int] = {}
    names = {}
    for statement in suite.statements:
        m, k, n = (statement.size(extent) if extent in (statement.constants or "") else 0 for extent in "mkn")
        known = replace(statement, m=m, k=k, n=n, threads=False)
        names[statement] = f"kernel_{numbers.setdefault(known, len(numbers))}"
    return names


def kernels(suite: Suite, calls: str) -> str:
    distinct = {name: statement for statement, name in kernel_names(suite).items()}
    return "".join(
        f"{heading(statement, name)}\n  integer :: i, j\n{body(statement, calls)}\nend subroutine\n\n"
        for name, statement in distinct.items()
    )


def caller(statement: Statement, number: int, kernel: str) -> str:
    form, element = statement.form, type_name(statement.pair.result)
    arrays = form.parsed_arrays
    height = "2*" if form.strided else ""
    shapes = (f"{array.name}({height}{','.join(array.extents)})" for array in arrays)
    sections = {array.name: f"(::2{',:' * (len(array.extents) - 1)})" for array in arrays if form.strided}
    scalars = "".join(f"  {element} :: {name} = {SCALAR_VALUES[name]}\n" for name in form.scalars)
    return f"""\
subroutine repeat_{number}(count, m, k, n, {", ".join(array.name for array in arrays)}) bind(c)
  implicit none
  integer, value :: count, m, k, n
  {element} :: {", ".join(shapes)}
{scalars}  integer :: i
  interface
{heading(statement, kernel)}
end subroutine
  end interface
  do i = 1, count
    call {kernel}({arguments(statement, sections)})
  end do
end subroutine

"""


def callers(suite: Suite) -> str:
    names = kernel_names(suite)
    return "".join(caller(statement, number, names[statement]) for number, statement in enumerate(suite.statements))
