/* Whether a product runs inline, in a helper, or in the library. The same for every type. */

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
    return !allocates || (p.m | p.n) < COUNTABLE ? CLEARING : LIBRARY;
  int is_few = (p.m | p.n) <= 2 * FEW_LOGICALS && p.m * p.n <= FEW_LOGICALS;
  return category == LOGICAL && is_few && p.k >= LONG_LINE ? BY_EARLY_TERMS : LIBRARY;
}

/* The helper that beats both BY_BLOCKS and the library, or else LIBRARY. `has_lines` is HAS_LINES of helpers.h. */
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
    if (!extents_within(p, COUNTABLE))
      return last_helper(p, category, allocates);
    enum way way = thin_helper(p, category, bytes, has_lines);
    if (way != LIBRARY)
      return way;
  }
  return __builtin_expect(stays_inline(p, code, category, bytes), 1) ? IN_LINE : last_helper(p, category, allocates);
}
