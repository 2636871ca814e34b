/* Small products of one type, given by the macros SUFFIX, CATEGORY and SCALAR.
   Every sum starts at zero and takes its terms in order, as in gfortran's own loops. */

#if CATEGORY == COMPLEX
typedef _Complex SCALAR Element, Operand;
#elif CATEGORY == LOGICAL
/* Logical operands are of any kind, and only their lowest byte counts. */
typedef SCALAR Element;
typedef unsigned char Operand;
#else
typedef SCALAR Element, Operand;
#endif

#define A(i, l) ((const Operand *)p.a.base)[(i) * p.a.row_stride + (l) * p.a.column_stride]
#define B(l, j) ((const Operand *)p.b.base)[(l) * p.b.row_stride + (j) * p.b.column_stride]
#define C(i, j) ((Element *)p.c.base)[(i) * p.c.row_stride + (j) * p.c.column_stride]

INLINE Element TYPED(add_term)(Element sum, Operand x, Operand y) {
#if CATEGORY == COMPLEX
  return __builtin_complex(__real__ sum + (__real__ x * __real__ y - __imag__ x * __imag__ y),
                           __imag__ sum + (__imag__ x * __real__ y + __real__ x * __imag__ y));
#elif CATEGORY == LOGICAL
  return sum | (x != 0 & y != 0);
#else
  return sum + x * y;
#endif
}

/* All loads come before the first store, since GCC cannot tell that c overlaps no operand. */
INLINE void TYPED(straight_line)(struct product p) {
  Element sums[STRAIGHT][STRAIGHT];
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m, STRAIGHT) {
    sums[j][i] = 0;
    UNROLLED(l, p.k, STRAIGHT) sums[j][i] = TYPED(add_term)(sums[j][i], A(i, l), B(l, j));
  }
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m, STRAIGHT) C(i, j) = sums[j][i];
}

INLINE void TYPED(keeping_a)(struct product p) {
  Operand a[KEPT][KEPT];
  UNROLLED(l, p.k, KEPT) UNROLLED(i, p.m, KEPT) a[l][i] = A(i, l);
#pragma GCC ivdep
  for (index j = 0; j < p.n; j++) {
    Element sums[KEPT];
    UNROLLED(i, p.m, KEPT) sums[i] = 0;
    UNROLLED(l, p.k, KEPT) UNROLLED(i, p.m, KEPT) sums[i] = TYPED(add_term)(sums[i], a[l][i], B(l, j));
    UNROLLED(i, p.m, KEPT) C(i, j) = sums[i];
  }
}

INLINE void TYPED(by_scalars)(struct product p) {
  for (index j = 0; j < p.n; j++) {
    Element sums[SUMS];
    UNROLLED(i, p.m, SUMS) sums[i] = 0;
    for (index l = 0; l < p.k; l++)
      UNROLLED(i, p.m, SUMS) sums[i] = TYPED(add_term)(sums[i], A(i, l), B(l, j));
    UNROLLED(i, p.m, SUMS) C(i, j) = sums[i];
  }
}

#if HAS_VECTORS
#ifdef __AVX__
typedef SCALAR Wide __attribute__((vector_size(32), aligned(sizeof(SCALAR))));
#else
typedef SCALAR Wide __attribute__((vector_size(16), aligned(sizeof(SCALAR))));
#endif
typedef SCALAR Narrow __attribute__((vector_size(16), aligned(sizeof(SCALAR))));
enum { TYPED(LANES) = sizeof(Wide) / sizeof(SCALAR) };

/* A column is wide vectors, then perhaps a narrow one, then up to three scalars. No lane is padding,
   which could raise a false flag. */
INLINE void TYPED(by_vectors)(struct product p) {
  const index lanes = TYPED(LANES), narrow_lanes = sizeof(Narrow) / sizeof(SCALAR);
  const index wides = p.m / lanes, narrow_row = wides * lanes;
  const index scalars = p.m % narrow_lanes, scalar_row = p.m - scalars;
  for (index j = 0; j < p.n; j++) {
    Wide wide[SUMS];
    Narrow narrow = {0};
    Element scalar[3];
    UNROLLED(i, wides, SUMS) wide[i] = (Wide){0};
    UNROLLED(i, scalars, 3) scalar[i] = 0;
#pragma GCC unroll 8
    for (index l = 0; l < p.k; l++) {
      UNROLLED(i, wides, SUMS) wide[i] += *(const Wide *)&A(i * lanes, l) * B(l, j);
      if (narrow_row < scalar_row)
        narrow += *(const Narrow *)&A(narrow_row, l) * B(l, j);
      UNROLLED(i, scalars, 3) scalar[i] += A(scalar_row + i, l) * B(l, j);
    }
    UNROLLED(i, wides, SUMS) *(Wide *)&C(i * lanes, j) = wide[i];
    if (narrow_row < scalar_row)
      *(Narrow *)&C(narrow_row, j) = narrow;
    UNROLLED(i, scalars, 3) C(scalar_row + i, j) = scalar[i];
  }
}
#else
enum { TYPED(LANES) = 0 };
INLINE void TYPED(by_vectors)(struct product p) { __builtin_unreachable(); }
#endif

/* For extents that are known only at run time. One copy serves a source file. The product comes in
   pieces, so that half of it travels in registers. */
__attribute__((noinline, noclone)) static void TYPED(fmatmul_tiny)(
    index m, index k, index n, Element *c, Operand *a, Operand *b, index c_row, index c_column,
    index a_row, index a_column, index b_row, index b_column) {
  if (m < 1 || k < 1 || n < 1)
    __builtin_unreachable();
  for (; m > 0; m -= SUMS, c += SUMS * c_row, a += SUMS * a_row) {
    struct product p = {{c, m, n, c_row, c_column}, {a, m, k, a_row, a_column}, {b, k, n, b_row, b_column}, m, k, n};
#define WITH_ROWS(rows) p.m = rows, TYPED(by_scalars)(p)
    switch (m) {
    case 1: return WITH_ROWS(1);
    case 2: return WITH_ROWS(2);
    case 3: return WITH_ROWS(3);
    case 4: return WITH_ROWS(4);
    case 5: return WITH_ROWS(5);
    case 6: return WITH_ROWS(6);
    case 7: return WITH_ROWS(7);
    default: WITH_ROWS(SUMS);
    }
  }
}

INLINE void TYPED(multiply)(struct product p, enum code code) {
  switch (code) {
  case STRAIGHT_LINE:
    return TYPED(straight_line)(p);
  case BY_VECTORS:
    return TYPED(by_vectors)(p);
  case KEEPING_A:
    return TYPED(keeping_a)(p);
  case BY_SCALARS:
    return TYPED(by_scalars)(p);
  default:
    return TYPED(fmatmul_tiny)(p.m, p.k, p.n, p.c.base, p.a.base, p.b.base, p.c.row_stride, p.c.column_stride,
                               p.a.row_stride, p.a.column_stride, p.b.row_stride, p.b.column_stride);
  }
}
