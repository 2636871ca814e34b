/* Small products of one type, in vectors. No lane is padding, which could raise a false flag. */

#if HAS_VECTORS
#undef ALIASING
#if CATEGORY == COMPLEX
#define ALIASING may_alias
#else
#define ALIASING
#endif
typedef SCALAR Wide __attribute__((vector_size(WIDE_BYTES), aligned(sizeof(SCALAR)), ALIASING));
typedef SCALAR Narrow __attribute__((vector_size(16), aligned(sizeof(SCALAR)), ALIASING));
enum { TYPED(LANES) = sizeof(Wide) / sizeof(Element) };

/* Subtracting zero changes nothing, and fills every lane. A short vector ignores the end of its initialiser. */
#undef FACTORS
#undef ADD_TERMS
#if CATEGORY == COMPLEX
#define FACTORS(Vector, y) {__real__ y - (Vector){0}, __imag__ y * (Vector){-1, 1, -1, 1, -1, 1, -1, 1}}
typedef __typeof__(__builtin_choose_expr(sizeof(SCALAR) == sizeof(int), 0, 0L)) TYPED(lane);
#define SWAPPED(x) __builtin_shuffle(x, (TYPED(lane) __attribute__((vector_size(sizeof x)))){1, 0, 3, 2, 5, 4, 7, 6})
#define ADD_TERMS(sum, x, y) (sum += x * y[0], sum += SWAPPED(x) * y[1])
#else
#define FACTORS(Vector, y) {y - (Vector){0}}
#define ADD_TERMS(sum, x, y) (sum += x * y[0])
#endif

/* A column is wide vectors, then perhaps a narrow one. What is left is scalars, or a narrow vector that steps back. */
INLINE void TYPED(by_vectors)(struct product p) {
  const index lanes = TYPED(LANES), narrow_lanes = sizeof(Narrow) / sizeof(Element);
  const index wides = p.m / lanes, rest = p.m % narrow_lanes;
  const index narrow_rows[2] = {wides * lanes, p.m - narrow_lanes};
  const int has_narrow[2] = {wides * lanes < p.m - rest, p.m > narrow_lanes && rest > (CATEGORY != COMPLEX)};
  const index scalars = has_narrow[1] ? 0 : rest, scalar_row = p.m - rest;
  for (index j = 0; j < p.n; j++) {
    Wide wide[SUMS];
    Narrow narrow[2] = {0};
    Element scalar[3];
    UNROLLED(i, wides, SUMS) wide[i] = (Wide){0};
    UNROLLED(i, scalars, 3) scalar[i] = 0;
    for (index l = 0; l < p.k; l++) {
      const Element y = B(l, j);
      Wide factors[2] = FACTORS(Wide, y);
      Narrow narrow_factors[2] = FACTORS(Narrow, y);
#ifdef __AVX__
      /* Else GCC loads it again for the narrow vectors. */
      if (CATEGORY != COMPLEX && wides > 0 && has_narrow[0] | has_narrow[1]) {
        __asm__("" : "+x"(factors[0]));
        narrow_factors[0] = (union { Wide wide; Narrow narrow; }){factors[0]}.narrow;
      }
#endif
      UNROLLED(i, wides, SUMS) {
        const Wide x = *(const Wide *)&A(i * lanes, l);
        ADD_TERMS(wide[i], x, factors);
      }
      UNROLLED(i, 2, 2) if (has_narrow[i]) {
        const Narrow x = *(const Narrow *)&A(narrow_rows[i], l);
        ADD_TERMS(narrow[i], x, narrow_factors);
      }
      UNROLLED(i, scalars, 3) scalar[i] = TYPED(add_term)(scalar[i], A(scalar_row + i, l), y);
    }
    UNROLLED(i, wides, SUMS) *(Wide *)&C(i * lanes, j) = wide[i];
    UNROLLED(i, 2, 2) if (has_narrow[i]) *(Narrow *)&C(narrow_rows[i], j) = narrow[i];
    UNROLLED(i, scalars, 3) C(scalar_row + i, j) = scalar[i];
  }
}
#else
enum { TYPED(LANES) = 0 };
INLINE void TYPED(by_vectors)(struct product p) { __builtin_unreachable(); }
#endif

#if HAS_VECTORS && CATEGORY != COMPLEX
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

#ifdef __AVX__
/* The same for any number of columns, with `a` kept in registers. The last row comes twice. */
INLINE void TYPED(keeping_three_rows)(struct product p) {
  Wide a[KEPT];
  UNROLLED(l, p.k, KEPT) a[l] = (Wide){A(0, l), A(1, l), A(2, l), A(2, l)};
  for (index j = 0; j < p.n; j++) {
    Wide sums = {0};
    UNROLLED(l, p.k, KEPT) sums += a[l] * B(l, j);
    *(Narrow *)&C(0, j) = (union { Wide wide; Narrow narrow; }){sums}.narrow, C(2, j) = sums[2];
  }
}
#endif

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

/* The same for two rows of 4 bytes, with two columns in each vector. An odd last column comes twice. */
INLINE void TYPED(keeping_c_in_squares)(struct product p) {
#define NEXT(j) (2 * (j) + 1 < p.n ? 2 * (j) + 1 : 2 * (j))
  Narrow sums[STRAIGHT / 2] = {0};
  for (index l = 0; l < p.k; l++) {
    UNROLLED(j, (p.n + 1) / 2, 2) {
      const Narrow x = {A(0, l), A(1, l), A(0, l), A(1, l)};
      sums[j] += x * (Narrow){B(l, 2 * j), B(l, 2 * j), B(l, NEXT(j)), B(l, NEXT(j))};
    }
  }
  UNROLLED(j, (p.n + 1) / 2, 2) UNROLLED(i, 2, 2) C(i, 2 * j) = sums[j][i], C(i, NEXT(j)) = sums[j][2 + i];
}
#endif
