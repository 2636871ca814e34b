/* The shape of a product, and the code that it gets. The same for every type. */

/* GCC answers this after inlining, for each call of MATMUL. Two questions about one value can get different answers, so
   no result may depend on their agreeing. */
#define IS_CONSTANT __builtin_constant_p

/* The largest extent of a product that becomes straight-line code. */
#define STRAIGHT 4
/* The largest extent of an operand that is read once and kept in registers. */
#define KEPT 6
/* The most sums, scalars or vectors, that a column of the result keeps in registers. */
#define SUMS 8
/* The longest sums of reals for which a whole result stays in registers: an estimate. */
#define SHORT_SUM 64
/* Extents up to this have a product that cannot overflow. */
#define COUNTABLE (1 << 12)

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

INLINE int work_within(struct product p, index limit) {
  return extents_within(p, COUNTABLE) && p.m * p.k * p.n <= limit;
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
