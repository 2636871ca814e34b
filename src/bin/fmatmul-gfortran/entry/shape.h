/* The shape of a product, and the code that it gets. The same for every type. */

/* GCC answers this after inlining, for each call of MATMUL. */
#define IS_CONSTANT __builtin_constant_p

/* The largest extent of a product that becomes straight-line code. */
#define STRAIGHT 4
/* The largest extent of an operand that is read once and kept in registers. */
#define KEPT 6
/* The most sums, scalars or vectors, that a column of the result keeps in registers. */
#define SUMS 8
/* The longest sums of reals for which a whole result stays in registers: an estimate. */
#define SHORT_SUM 64

/* The most multiply-adds of real(8) that stay inline, for each kind of code. They come from timing it
   beside a call of the library, which costs about 50 ns, at -O3 -march=native on an Ice Lake. */
#define VECTOR_WORK 1800
#define KEPT_WORK 32768
#define SCALAR_WORK 300
/* These are from a Zen 3. The largest is for dense columns that are not complex, and for a vector with short sums.
   The smallest is for long dense columns of 1 or 2 bytes, of which a block fills little of a register. */
#define LONG_BLOCK_WORK 160
#define BLOCK_WORK 100
#define NARROW_BLOCK_WORK 32
/* The library has no tiles for integer(16). */
#define WIDE_BLOCK_WORK 512
/* From this extent, the library's vectors pay along a line. */
#define LONG_LINE 16

/* No helper takes a product whose extents are all within this. */
#define TINY 8
/* The limits of helpers.h, from the sweep for cliffs on a Zen 3. An outer product has at most so many bytes if it is
   dense, and else so many elements. With more columns, the library gains by a dense copy of the first operand. */
#define OUTER_BYTES 8192
#define OUTER_ELEMENTS 1024
#define GATHERED_COLUMNS 2
/* The most dot products, and the most bytes in their rows, if those are dense. Else, the most terms. */
#define FEW_REAL_DOTS 4
#define FEW_INTEGER_DOTS 16
#define DOT_BYTES 2048
#define FEW_DOTS 2
#define DOT_TERMS 256
/* Logical products: the most elements, and the terms of each that are tried before the library. */
#define FEW_LOGICALS 32
#define EARLY_TERMS 32

#ifdef __AVX__
#define WIDE_BYTES 32
#else
#define WIDE_BYTES 16
#endif

struct product {
  struct matrix c, a, b;
  /* c is m by n, and each of its elements is a sum of k terms. */
  index m, k, n;
};

/* Of two extents that are equal, the one that the compiler knows. */
INLINE index known(index one, index other) { return IS_CONSTANT(one) ? one : other; }

INLINE struct product product_of(struct matrix c, struct matrix a, struct matrix b) {
  return (struct product){c, a, b, known(a.rows, c.rows), known(a.columns, b.rows), known(b.columns, c.columns)};
}

/* The same sums, with the roles of rows and columns exchanged. */
INLINE struct product transposed_product(struct product p) {
  return (struct product){transposed(p.c), transposed(p.b), transposed(p.a), p.n, p.k, p.m};
}

INLINE int conforms(struct product p) {
  return ((p.a.rows ^ p.c.rows) | (p.a.columns ^ p.b.rows) | (p.b.columns ^ p.c.columns)) == 0;
}

/* Whether vectors can run down the columns. */
INLINE int is_dense(struct product p) { return p.a.row_stride == 1 & p.c.row_stride == 1; }

INLINE int is_constant_within(index value, index limit) { return IS_CONSTANT(value) & (value <= limit); }

/* Whether all extents are from 1 to `limit`, which is a power of two. */
INLINE int extents_within(struct product p, index limit) {
  return (((p.m - 1) | (p.k - 1) | (p.n - 1)) & -limit) == 0;
}

/* The first test keeps the multiplication from overflowing. */
INLINE int work_within(struct product p, index limit) {
  return extents_within(p, 1 << 12) && p.m * p.k * p.n <= limit;
}

/* Each has a function in kernels.h or vectors.h. Only the last needs no constant extent. */
enum code { STRAIGHT_LINE, KEEPING_C, BY_VECTORS, KEEPING_A, BY_SCALARS, BY_BLOCKS };

/* The code that suits what the compiler knows of the rows of c. `lanes` is 0 for a type without vectors. */
INLINE enum code code_for(struct product p, index lanes, int category) {
  if (!IS_CONSTANT(p.m))
    return BY_BLOCKS;
  if (p.m <= STRAIGHT && is_constant_within(p.k, STRAIGHT) && is_constant_within(p.n, STRAIGHT))
    return STRAIGHT_LINE;
  /* GCC vectorises sums of integers along k. Short sums of reals at least do not wait for each other. */
  int may_keep_c = category == INTEGER || (category == REAL && is_constant_within(p.k, SHORT_SUM));
  if (may_keep_c && p.m < STRAIGHT && is_constant_within(p.n, STRAIGHT) && p.n > 1)
    return KEEPING_C;
  int dense = is_dense(p);
  int may_keep_a = p.m <= KEPT && is_constant_within(p.k, KEPT);
  /* At -O3 GCC then fills each vector with two columns: real(4) 4x4x100 takes 42 ns, not 70 (Emerald Rapids). */
  if (may_keep_a && p.m == p.k && 2 * p.m == lanes && category != COMPLEX)
    return KEEPING_A;
  if (IS_CONSTANT(dense) && dense && p.m >= (may_keep_a ? 4 : 2) && p.m <= SUMS * lanes)
    return BY_VECTORS;
  if (may_keep_a)
    return KEEPING_A;
  /* A single sum of unknown length is better left to code that works across the columns. */
  return p.m <= SUMS && (p.m > 1 || IS_CONSTANT(p.k)) ? BY_SCALARS : BY_BLOCKS;
}

/* The cost of a multiply-add, relative to real(8). */
INLINE index weight_of(int category) { return category == COMPLEX ? 3 : 1; }

INLINE int stays_inline(struct product p, enum code code, int category, index bytes) {
  index weight = weight_of(category);
  switch (code) {
  case STRAIGHT_LINE:
    return extents_within(p, STRAIGHT);
  case BY_VECTORS:
    return work_within(p, VECTOR_WORK / weight);
  case KEEPING_C:
  case KEEPING_A:
    return work_within(p, KEPT_WORK / weight);
  case BY_SCALARS:
    return work_within(p, SCALAR_WORK / weight);
  default:
    if (category == INTEGER && bytes == 16)
      return work_within(p, WIDE_BLOCK_WORK);
    if (category == INTEGER && bytes <= 2 && p.m >= LONG_LINE && is_dense(p))
      return work_within(p, NARROW_BLOCK_WORK);
    return work_within(p, LONG_BLOCK_WORK / weight) &&
           (p.m * p.k * p.n <= BLOCK_WORK / weight || (p.n == 1 && p.k < LONG_LINE) || (weight == 1 && p.m >= 4 && is_dense(p)));
  }
}

/* All but the first two have a function in helpers.h. */
enum way { IN_LINE, LIBRARY, CLEARING, OUTER_PRODUCT, DENSE_OUTER_PRODUCT, DOTS, DENSE_DOTS, BY_EARLY_TERMS };

/* For a product that would else reach the library. The limit on a new result keeps its size from overflowing. */
INLINE enum way last_helper(struct product p, int category, int allocates) {
  if (p.m < 1 | p.k < 1 | p.n < 1)
    return !allocates || (p.m | p.n) < 1 << 12 ? CLEARING : LIBRARY;
  int is_few = (p.m | p.n) <= 2 * FEW_LOGICALS && p.m * p.n <= FEW_LOGICALS;
  return category == LOGICAL && is_few && p.k >= LONG_LINE ? BY_EARLY_TERMS : LIBRARY;
}

/* For one of which nothing useful is known, if one beats both its inline code and the library. */
INLINE enum way thin_helper(struct product p, int category, index bytes, int has_lines) {
  index elements = p.m * p.n;
  if (p.k == 1 && p.m > TINY) {
    if (has_lines && is_dense(p) && p.m * bytes >= 16)
      return elements * bytes <= OUTER_BYTES ? DENSE_OUTER_PRODUCT : LIBRARY;
    int is_worth_a_copy = has_lines && p.c.row_stride == 1 && p.n > GATHERED_COLUMNS;
    return elements <= OUTER_ELEMENTS && !is_worth_a_copy ? OUTER_PRODUCT : LIBRARY;
  }
  if (!has_lines || bytes > 8 || p.k < LONG_LINE)
    return LIBRARY;
  int are_dense = p.a.column_stride == 1 && p.b.row_stride == 1;
  /* Without AVX-512, no vector multiplies integer(8). */
  if (are_dense && (category == REAL || (category == INTEGER && bytes < 8))) {
    int are_few = elements <= (category == REAL ? FEW_REAL_DOTS : FEW_INTEGER_DOTS);
    return are_few && elements * p.k * bytes <= DOT_BYTES ? DENSE_DOTS : LIBRARY;
  }
  if (are_dense && category == COMPLEX && elements * p.k >= 2 * LONG_LINE)
    return LIBRARY;
  int is_long = p.k >= (category == INTEGER ? 2 : 1) * LONG_LINE;
  return is_long && elements <= FEW_DOTS && elements * p.k <= DOT_TERMS ? DOTS : LIBRARY;
}

INLINE enum way way_for(struct product p, enum code code, int category, index bytes, int has_lines, int allocates) {
  if (code == BY_BLOCKS) {
    /* Tiny products pay for no other test. */
    if (__builtin_expect(extents_within(p, TINY) && p.m * p.k * p.n <= BLOCK_WORK / weight_of(category), 1))
      return IN_LINE;
    if (!extents_within(p, 1 << 12))
      return last_helper(p, category, allocates);
    enum way way = thin_helper(p, category, bytes, has_lines);
    if (way != LIBRARY)
      return way;
  }
  return __builtin_expect(stays_inline(p, code, category, bytes), 1) ? IN_LINE : last_helper(p, category, allocates);
}

/* A loop up to `count`, which is at most `limit`. GCC unrolls loops before it reads the descriptors, so
   only a loop with a fixed limit is gone in time for the arrays in it to become registers. */
#define UNROLLED(i, count, limit) PRAGMA(GCC unroll limit) for (index i = 0; i < limit; i++) if (i < (count))
#define PRAGMA(text) _Pragma(#text)

/* Gives each type's functions their own names. */
#define TYPED(name) WITH_SUFFIX(name, SUFFIX)
#define WITH_SUFFIX(name, suffix) JOIN(name, suffix)
#define JOIN(name, suffix) name##_##suffix

#define Element TYPED(element)
#define Operand TYPED(operand)
#define Wide TYPED(wide)
#define Narrow TYPED(narrow)
#define Lane TYPED(line_lane)
#define Line TYPED(line)
#define ShortLine TYPED(short_line)
