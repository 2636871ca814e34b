/* Small products of one type, given by the macros SUFFIX, CATEGORY, SCALAR, KIND and HAS_VECTORS.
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

INLINE Element TYPED(add_plain_term)(Element sum, Operand x, Operand y) {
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

/* Before version 14, GCC pairs floats in half a vector and computes on junk in the other half, which raises false flags.
   It pairs no sums that pass through an `asm`. */
INLINE Element TYPED(add_term)(Element sum, Operand x, Operand y) {
  sum = TYPED(add_plain_term)(sum, x, y);
#if defined __x86_64__ && __GNUC__ < 14 && KIND == 4 && CATEGORY == REAL
  __asm__("" : "+x"(sum));
#elif defined __x86_64__ && __GNUC__ < 14 && KIND == 4 && CATEGORY == COMPLEX
  __asm__("" : "+x"(__real__ sum), "+x"(__imag__ sum));
#endif
  return sum;
}

/* Four dense rows fill whole vectors, so GCC may make those. */
INLINE Element TYPED(add_term_of)(struct product p, Element sum, Operand x, Operand y) {
  int dense = is_dense(p);
  return p.m == 4 && IS_CONSTANT(dense) && dense ? TYPED(add_plain_term)(sum, x, y) : TYPED(add_term)(sum, x, y);
}

/* All loads come before the first store, since GCC cannot tell that c overlaps no operand. */
INLINE void TYPED(straight_line)(struct product p) {
  Element sums[STRAIGHT][STRAIGHT];
  UNROLLED(j, p.n, STRAIGHT) UNROLLED(i, p.m, STRAIGHT) {
    sums[j][i] = 0;
    UNROLLED(l, p.k, STRAIGHT) sums[j][i] = TYPED(add_term_of)(p, sums[j][i], A(i, l), B(l, j));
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
    /* A complex second factor is spread over two registers, which pays only if it serves several terms. */
    UNROLLED(l, p.k, KEPT) UNROLLED(i, p.m, KEPT)
      sums[i] = p.m == 1 ? TYPED(add_term)(sums[i], B(l, j), a[l][i]) : TYPED(add_term_of)(p, sums[i], a[l][i], B(l, j));
    UNROLLED(i, p.m, KEPT) C(i, j) = sums[i];
  }
}

INLINE void TYPED(by_scalars)(struct product p) {
  for (index j = 0; j < p.n; j++) {
    Element sums[SUMS];
    UNROLLED(i, p.m, SUMS) sums[i] = 0;
    for (index l = 0; l < p.k; l++) {
      /* A lone sum would wait for both multiply-adds of each term. */
      if (CATEGORY == COMPLEX && sizeof(Element) == 16 && p.m == 1)
        sums[0] += TYPED(add_term)(0, A(0, l), B(l, j));
      else
        UNROLLED(i, p.m, SUMS) sums[i] = TYPED(add_term)(sums[i], A(i, l), B(l, j));
      /* Keeps GCC from vectorising a loop of unknown length, whose set-up would outlast it. */
      if (!IS_CONSTANT(p.k))
        __asm__ volatile("");
    }
    UNROLLED(i, p.m, SUMS) C(i, j) = sums[i];
  }
}
