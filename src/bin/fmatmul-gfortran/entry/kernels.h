/* Small products of one type, given by the macros SUFFIX, CATEGORY, SCALAR and HAS_VECTORS.
   Every sum starts at zero and takes its terms in order, as in gfortran's own loops. */

#if CATEGORY == COMPLEX
typedef _Complex SCALAR Element, Operand;
/* To vectorise a sum beside a difference, GCC computes both in every lane, which raises false flags.
   It cannot see that this variable makes one of the sums a difference. */
__attribute__((used)) static SCALAR TYPED(fmatmul_minus_one) = -1;
#elif CATEGORY == LOGICAL
/* No type of C is the same as a logical. Operands are of any kind, and only their lowest byte counts. */
typedef SCALAR __attribute__((may_alias)) Element;
typedef unsigned char Operand;
#else
typedef SCALAR Element, Operand;
#endif

#define A(i, l) ((const Operand *)p.a.base)[(i) * p.a.row_stride + (l) * p.a.column_stride]
#define B(l, j) ((const Operand *)p.b.base)[(l) * p.b.row_stride + (j) * p.b.column_stride]
#define C(i, j) ((Element *)p.c.base)[(i) * p.c.row_stride + (j) * p.c.column_stride]

INLINE Element TYPED(add_term)(Element sum, Operand x, Operand y) {
#if CATEGORY == COMPLEX
  if (sizeof(Element) == 16) {
    /* One number fills a register, so no lane is spare. */
    typedef double Parts __attribute__((vector_size(16)));
    Parts total = {__real__ sum, __imag__ sum}, parts = {__real__ x, __imag__ x};
    total += parts * (double)__real__ y;
    total += (Parts){parts[1], parts[0]} * (Parts){-__imag__ y, __imag__ y};
    return __builtin_complex((SCALAR)total[0], (SCALAR)total[1]);
  }
  return __builtin_complex(__real__ sum + __real__ x * __real__ y + __imag__ x * (__imag__ y * TYPED(fmatmul_minus_one)),
                           __imag__ sum + __imag__ x * __real__ y + __real__ x * __imag__ y);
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

INLINE void TYPED(keeping_c)(struct product p) {
  Element sums[STRAIGHT][STRAIGHT];
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m, STRAIGHT) sums[j][i] = 0;
  for (index l = 0; l < p.k; l++) {
    UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m, STRAIGHT) sums[j][i] = TYPED(add_term)(sums[j][i], A(i, l), B(l, j));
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
    for (index l = 0; l < p.k; l++) {
      UNROLLED(i, p.m, SUMS) sums[i] = TYPED(add_term)(sums[i], A(i, l), B(l, j));
      /* Keeps GCC from vectorising a loop of unknown length, whose set-up would outlast it. */
      if (!IS_CONSTANT(p.k))
        __asm__ volatile("");
    }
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
    for (index l = 0; l < p.k; l++) {
      /* Subtracting zero changes nothing, and fills every lane. */
      union { Wide wide; Narrow narrow; } factor = {B(l, j) - (Wide){0}};
#ifdef __AVX__
      /* Else GCC loads it again for the narrow vector. */
      if (wides > 0 && narrow_row < scalar_row)
        __asm__("" : "+x"(factor.wide));
#endif
      UNROLLED(i, wides, SUMS) wide[i] += *(const Wide *)&A(i * lanes, l) * factor.wide;
      if (narrow_row < scalar_row)
        narrow += *(const Narrow *)&A(narrow_row, l) * (wides > 0 ? factor.narrow : B(l, j) - (Narrow){0});
      UNROLLED(i, scalars, 3) scalar[i] += A(scalar_row + i, l) * B(l, j);
    }
    UNROLLED(i, wides, SUMS) *(Wide *)&C(i * lanes, j) = wide[i];
    if (narrow_row < scalar_row)
      *(Narrow *)&C(narrow_row, j) = narrow;
    UNROLLED(i, scalars, 3) C(scalar_row + i, j) = scalar[i];
  }
}

/* Straight-line code for three rows of 8 bytes. GCC's own vectors would cross columns, and spend their time on shuffles. */
INLINE void TYPED(three_rows)(struct product p) {
  Narrow top[STRAIGHT];
  Element bottom[STRAIGHT];
  UNROLLED(j, p.n, STRAIGHT) {
    top[j] = (Narrow){0}, bottom[j] = 0;
    UNROLLED(l, p.k, STRAIGHT) {
      top[j] += (Narrow){A(0, l), A(1, l)} * B(l, j);
      bottom[j] += A(2, l) * B(l, j);
    }
  }
  UNROLLED(j, p.n, STRAIGHT) *(Narrow *)&C(0, j) = top[j], C(2, j) = bottom[j];
}

/* The same for long sums of two or three rows. */
INLINE void TYPED(keeping_c_in_vectors)(struct product p) {
  Narrow top[STRAIGHT];
  Element bottom[STRAIGHT];
  UNROLLED(j, p.n, STRAIGHT) top[j] = (Narrow){0}, bottom[j] = 0;
  for (index l = 0; l < p.k; l++) {
    UNROLLED(j, p.n, STRAIGHT) {
      top[j] += (Narrow){A(0, l), A(1, l)} * B(l, j);
      bottom[j] += A(p.m - 1, l) * B(l, j);
    }
  }
  UNROLLED(j, p.n, STRAIGHT) {
    C(0, j) = top[j][0], C(1, j) = top[j][1];
    if (p.m == 3)
      C(2, j) = bottom[j];
  }
}
#else
enum { TYPED(LANES) = 0 };
INLINE void TYPED(by_vectors)(struct product p) { __builtin_unreachable(); }
#endif

#if CATEGORY == COMPLEX && defined __AVX__
/* Straight-line code for an even number of dense rows of complex(8), two in each vector. */
INLINE void TYPED(pairs_of_rows)(struct product p) {
  typedef double Pair __attribute__((vector_size(32), aligned(8), may_alias));
  Pair sums[STRAIGHT][STRAIGHT / 2];
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m / 2, 2) {
    sums[j][i] = (Pair){0};
    UNROLLED(l, p.k, STRAIGHT) {
      Pair x = *(const Pair *)&A(2 * i, l);
      sums[j][i] += x * (double)__real__ B(l, j);
      sums[j][i] += (Pair){x[1], x[0], x[3], x[2]} * ((Pair){-1, 1, -1, 1} * (double)__imag__ B(l, j));
    }
  }
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m / 2, 2) *(Pair *)&C(2 * i, j) = sums[j][i];
}
#endif

/* `count` rows of the product, from row `first`. */
INLINE struct product TYPED(rows)(struct product p, index first, index count) {
  p.a.base = (void *)&A(first, 0);
  p.c.base = &C(first, 0);
  p.m = count;
  return p;
}

/* For a number of rows that is known only at run time. */
INLINE void TYPED(by_blocks)(struct product p) {
  index i = 0;
  if (HAS_VECTORS && is_dense(p))
    for (; i + 4 <= p.m; i += 4)
      TYPED(by_vectors)(TYPED(rows)(p, i, 4));
  /* Four rows share the work of spreading a complex factor. */
  if (CATEGORY == COMPLEX && sizeof(Element) == 16)
    for (; i + 4 <= p.m; i += 4)
      TYPED(by_scalars)(TYPED(rows)(p, i, 4));
  for (; i + 2 <= p.m; i += 2)
    TYPED(by_scalars)(TYPED(rows)(p, i, 2));
  if (i < p.m)
    TYPED(by_scalars)(TYPED(rows)(p, i, 1));
}

INLINE void TYPED(multiply)(struct product p, enum code code, int is_temporary) {
  if (p.m < 1 || p.k < 1 || p.n < 1)
    __builtin_unreachable();
  int dense = is_dense(p);
  switch (code) {
  case STRAIGHT_LINE:
#if HAS_VECTORS
    /* A temporary is better as scalars, which GCC merges with the rest of the statement. */
    if (sizeof(Element) == 8 && p.m == 3 && p.n > 1 && IS_CONSTANT(p.c.row_stride) && p.c.row_stride == 1 && !is_temporary)
      return TYPED(three_rows)(p);
#elif CATEGORY == COMPLEX && defined __AVX__
    if (sizeof(Element) == 16 && p.m % 2 == 0 && IS_CONSTANT(dense) && dense && !is_temporary)
      return TYPED(pairs_of_rows)(p);
#endif
    return TYPED(straight_line)(p);
  case BY_VECTORS:
    return TYPED(by_vectors)(p);
  case KEEPING_C:
#if HAS_VECTORS && CATEGORY == REAL
    if (sizeof(Element) == 8 && p.m > 1)
      return TYPED(keeping_c_in_vectors)(p);
#endif
    return TYPED(keeping_c)(p);
  case KEEPING_A:
    return TYPED(keeping_a)(p);
  case BY_SCALARS:
    return TYPED(by_scalars)(p);
  case BY_BLOCKS:
    return TYPED(by_blocks)(p);
  }
}
