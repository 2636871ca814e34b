"""The cells of the classes whose source is generated. As in real programs, most are real(8) and many have a vector."""

from dataclasses import replace
from functools import cache

import forms as f
from cells import Cell
from statements import Form, Statement, Suite


def each(type_: str, form: Form, *shapes: object, constants: str | None = None) -> list[Statement]:
    cells = (Cell.parse(f"{type_} {shape}") for shape in shapes)
    return [Statement(cell.pair, form, cell.m, cell.k, cell.n, constants, cell.threads) for cell in cells]


def suite(name: str, *groups: list[Statement]) -> Suite:
    return Suite(name, tuple(statement for group in groups for statement in group))


def constant(*groups: list[Statement]) -> list[Statement]:
    return [replace(statement, constants="mkn") for group in groups for statement in group]


TINY = suite(
    "tiny",
    each("real8", f.PLAIN, 2, 3, 4, 5, 6, 7, 8, "3x8x3", "6x2x7"),
    each("real8", f.PLAIN, 3, 5, constants=""),
    each("real8", f.FIRST_TRANSPOSED, 3, "8x3x8"),
    each("real8", f.SECOND_TRANSPOSED, 4, "5x2x7"),
    each("real8", f.MATRIX_VECTOR, "2x2x1", "3x3x1", "5x5x1", "8x8x1", "3x7x1"),
    each("real8", f.MATRIX_VECTOR, "6x6x1", constants=""),
    each("real8", f.TRANSPOSED_VECTOR, "3x3x1", "8x4x1"),
    each("real8", f.VECTOR_MATRIX, "1x4x4", "1x8x3"),
    each("real4", f.PLAIN, 3, 5, 8),
    each("real4", f.MATRIX_VECTOR, "4x4x1"),
    each("complex8", f.PLAIN, 2, 5),
    each("complex8", f.MATRIX_VECTOR, "4x4x1"),
)

CONSTANT = suite(
    "constant",
    constant(
        each("real8", f.PLAIN, 3, 4, 5, 6, 8, 9, 12, 16, 24, "6x6x24", "3x8x3"),
        each("real8", f.FIRST_TRANSPOSED, 3, 10, "24x6x24"),
        each("real8", f.SECOND_TRANSPOSED, 3, "3x20x3"),
        each("real8", f.MATRIX_VECTOR, "3x3x1", "6x6x1", "12x12x1", "24x24x1", "6x24x1"),
        each("real8", f.TRANSPOSED_VECTOR, "3x3x1", "24x6x1"),
        each("real8", f.VECTOR_MATRIX, "1x8x3"),
        each("real4", f.PLAIN, 4, 7, 16),
        each("real4", f.MATRIX_VECTOR, "4x4x1"),
        each("complex8", f.PLAIN, 3, 8),
        each("complex8", f.MATRIX_VECTOR, "4x4x1"),
    ),
)

RAGGED = suite(
    "ragged",
    each("real8", f.PLAIN, 9, 11, 13, 15, 17, 19, 23, 25, 29, 33, 35, "100x10x10", "7x13x29", "21x34x10"),
    each("real8", f.FIRST_TRANSPOSED, 11, 27),
    each("real8", f.SECOND_TRANSPOSED, 9, 21),
    each("real4", f.PLAIN, 7, 11, 17, 25, 33, 35, "100x10x10"),
    each("complex8", f.PLAIN, 9, 19),
)

# Plain flang is slow on assumed shapes, so most of these give it constants, as it is hardest to beat there.
PARTLY_CONSTANT = suite(
    "partly",
    # A constant 2 to 6 beside a run-time extent.
    each("real8", f.PLAIN, "3x3x8", "3x3x2000", "6x6x24", "2x2x50", constants="mk"),
    each("real8", f.PLAIN, "3x8x3", "3x2000x3", constants="mn"),
    each("real8", f.PLAIN, "20x3x3", "500x4x4", constants="kn"),
    each("real8", f.FIRST_TRANSPOSED, "8x3x8", constants="k"),
    each("real8", f.SECOND_TRANSPOSED, "3x27x3", constants="mn"),
    each("real8", f.MATRIX_VECTOR, "3x10x1", "3x300x1", constants="mn"),
    each("real8", f.MATRIX_VECTOR, "40x4x1", constants="kn"),
    each("real8", f.TRANSPOSED_VECTOR, "100x2x1", constants="kn"),
    each("real8", f.VECTOR_MATRIX, "1x20x2", constants="mn"),
    each("real8", f.ADD_TRANSPOSED_VECTOR, "30x3x1", "2000x3x1", constants="kn"),
    each("real4", f.PLAIN, "4x4x100", constants="mk"),
    each("complex8", f.PLAIN, "2x2x16", constants="mk"),
    each("integer4", f.ADD_TRANSPOSED_VECTOR, "2000x3x1", constants="kn"),
    each("integer4", f.PLAIN, "3x2000x3", constants="mn"),
    # Strides and slices.
    each("real8", f.STRIDED, 6),
    each("real8", f.STRIDED_SECTION, "3x20x1", constants="mn"),
    each("real8", f.STRIDED_VECTOR, "4x4x1", "12x12x1"),
    each("complex8", f.STRIDED_SECTION, "8x2x1", constants="kn"),
    each("real8", f.CORNER, 5, constants=""),
    each("real8", f.EACH_ROW, "3x3x100", constants="mk"),
    each("real8", f.EACH_ELEMENT, "6x6x100", constants="mk"),
    each("real8", f.EACH_ELEMENT, "8x8x50"),
    # The result is an operand.
    each("real8", f.ROTATE, "3x3x1", "6x6x1"),
    each("real8", f.ROTATE_COLUMNS, 4),
    each("real8", f.ROTATE_COLUMNS, "3x3x40", constants="mk"),
    each("real8", f.ROTATE_EACH, "3x3x100", constants="mk"),
    each("complex8", f.ROTATE_ROWS, "12x2x2", constants="kn"),
    constant(each("real8", f.ROTATE, "3x3x1"), each("real8", f.ROTATE_TENSOR, 3)),
    # Small updates.
    each("real8", f.ADD, 3),
    each("real8", f.ADD, "3x8x3", constants="mn"),
    each("real8", f.SUBTRACT, "3x3x20", constants="mk"),
    each("real8", f.ADD_VECTOR, "6x24x1", constants="mn"),
    each("real8", f.ADD_TRANSPOSED, "8x3x8", constants="k"),
    constant(each("real8", f.ADD, 3)),
)

STATEMENTS = suite(
    "statements",
    # Updates are two fifths of the real statements that are more than a bare product.
    each("real8", f.ADD, 5, 20, 200, "600 threads"),
    each("real8", f.SUBTRACT, 48, "3000x32x3000"),
    each("real8", f.ADD_TRANSPOSED, "8x3x8", "60x6x60"),
    each("real8", f.SUBTRACT_TRANSPOSED, "300x40x300"),
    each("real8", f.BLEND, 12, 512),
    each("real8", f.ADD_VECTOR, "8x8x1", "60x60x1", "1000x1000x1"),
    each("real8", f.ADD_TRANSPOSED_VECTOR, "24x6x1"),
    each("real8", f.SUBTRACT_SCALED_VECTOR, "200x30x1"),
    each("real8", f.LU_UPDATE, "40x8x40", "800x64x800"),
    each("real4", f.ADD, 100),
    each("complex8", f.BLEND, 10, 150),
    # Biases, scalings and sums of products.
    each("real4", f.BIAS, "64x784x1"),
    each("real8", f.RESIDUAL, "12x12x1", "400x400x1"),
    each("real8", f.OFFSET, 16, 256),
    each("real8", f.SCALED, 7, 32, "1000x20x200"),
    each("real8", f.NEGATED, "40x40x1"),
    each("complex8", f.SCALED, 64),
    each("complex8", f.COMMUTATOR, 24),
    each("real8", f.VECTOR_SUM, "30x30x1"),
    # Conjugates, and a matrix times its own transpose.
    each("complex8", f.ADJOINT, 8, "100x500x100"),
    each("complex8", f.ADD_ADJOINT, 40),
    each("complex8", f.ADJOINT_VECTOR, "64x40000x1"),
    each("real8", f.SMALL_GRAM, "6x20x6"),
    each("real8", f.GRAM, "200x2000x200"),
    each("real8", f.OUTER_GRAM, "500x100x500"),
    each("complex8", f.HERMITIAN_GRAM, "96x400x96"),
    # Nested products, half of them B'DB, and quadratic forms.
    each("real8", f.STIFFNESS, "8x3x8", "60x6x60"),
    constant(each("real8", f.STIFFNESS, "24x6x24")),
    each("real8", f.STIFFNESS_FROM_LEFT, "24x6x24"),
    each("complex8", f.CHANGE_OF_BASIS, 80),
    each("real8", f.CHAIN, 10, 300),
    each("real8", f.VECTOR_CHAIN, "50x50x1"),
    each("real8", f.QUADRATIC, "6x6x1", "40x40x1", "700x700x1"),
    each("complex8", f.QUADRATIC, "100x100x1"),
)

# A finite-element solver's loop, over more matrices than any cache holds.
ELEMENT_LOOPS = suite(
    "elements",
    each("real8", f.EACH_ELEMENT, "60x60x13000"),
    each("real8", f.EACH_ELEMENT, "24x24x80000", constants="mk"),
)

SUITES = (TINY, CONSTANT, RAGGED, PARTLY_CONSTANT, STATEMENTS, ELEMENT_LOOPS)


@cache
def suite_of(statement: Statement) -> Suite:
    return next(suite for suite in SUITES if statement in suite.statements)
