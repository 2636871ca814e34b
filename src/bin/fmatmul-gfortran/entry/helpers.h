/* Thin products of one type, in functions that all statements of a file share. A call of the library would take
   longer than gfortran's own loops, and inline code would slow the tiny products beside it. */

#define HELPER __attribute__((noinline, unused)) static

/* One element at a time would wait for the loop's branch. GCC 12 loses the pragma for that in link-time optimisation. */
#define IN_FOURS(i, count, statement)         \
  {                                           \
    index first = 0;                          \
    for (; first + 4 <= (count); first += 4)  \
      UNROLLED(next, 4, 4) {                  \
        const index i = first + next;         \
        statement;                            \
      }                                       \
    for (index i = first; i < (count); i++)   \
      statement;                              \
  }

/* For sums of no terms. */
HELPER void TYPED(clear)(Element *c, index m, index n, index row_stride, index column_stride) {
  if (column_stride == m * row_stride)
    m *= n, n = 1;
  for (index j = 0; j < n; j++, c += column_stride) {
    if (row_stride == 1 && m > SUMS)
      __builtin_memset(c, 0, m * sizeof *c);
    else
      IN_FOURS(i, m, c[i * row_stride] = 0)
  }
}

#undef HAS_LINES
#define HAS_LINES (CATEGORY != LOGICAL && KIND <= 8)

#if HAS_LINES
/* Integers wrap. Two bytes share a lane, since no instruction multiplies bytes. */
#if CATEGORY != INTEGER
typedef SCALAR Lane;
#elif KIND == 1
typedef unsigned short Lane;
#else
typedef unsigned SCALAR Lane;
#endif
typedef Lane Line __attribute__((vector_size(WIDE_BYTES), aligned(1), may_alias));
typedef Lane ShortLine __attribute__((vector_size(16), aligned(1), may_alias));

/* A vector times one number. */
#undef SCALED
#if CATEGORY == COMPLEX
#define SCALED(Vector, x, y) ({ Vector sum = {0}, factors[2] = FACTORS(Vector, y); ADD_TERMS(sum, x, factors); sum; })
#elif KIND == 1
#define SCALED(Vector, x, y) (x * (Lane)y & 0xff | (x & 0xff00) * (Lane)y)
#else
#define SCALED(Vector, x, y) (0 + x * (Lane)y)
#endif

/* The last vector steps back over the one before. */
#define SCALE_COLUMNS(Vector)                                                 \
  for (index j = 0; j < p.n; j++) {                                           \
    const index lanes = sizeof(Vector) / sizeof(Element), last = p.m - lanes; \
    const Element *a = &A(0, 0), y = B(0, j);                                 \
    Element *c = &C(0, j);                                                    \
    for (index i = 0; i < last; i += 2 * lanes)                               \
      UNROLLED(half, 2, 2) {                                                  \
        const index row = half && i + lanes > last ? last : i + half * lanes; \
        *(Vector *)&c[row] = SCALED(Vector, (*(const Vector *)&a[row]), y);   \
      }                                                                       \
    *(Vector *)&c[last] = SCALED(Vector, (*(const Vector *)&a[last]), y);     \
  }

/* A column times a row, where the columns are dense and fill a short line. */
HELPER void TYPED(dense_outer_product)(const struct product *product) {
  const struct product p = *product;
  if (p.m * sizeof(Element) >= WIDE_BYTES)
    SCALE_COLUMNS(Line)
  else
    SCALE_COLUMNS(ShortLine)
}
#endif

INLINE void TYPED(set_to_term)(Element *c, const Operand *x, Operand y) {
#if CATEGORY == COMPLEX && KIND == 4
  /* The number comes twice, so no lane is spare. */
  typedef double Twice __attribute__((vector_size(16)));
  typedef double __attribute__((aligned(1), may_alias)) Bits;
  const ShortLine parts = (ShortLine)(Twice){*(const Bits *)x, *(const Bits *)x};
  *(Bits *)c = ((Twice)SCALED(ShortLine, parts, y))[0];
#else
  *c = TYPED(add_term)(0, *x, y);
#endif
}

/* A column times a row, at any strides. */
HELPER void TYPED(outer_product)(const struct product *product) {
  const struct product p = *product;
  for (index j = 0; j < p.n; j++) {
    const Operand y = B(0, j);
    IN_FOURS(i, p.m, TYPED(set_to_term)(&C(i, j), &A(i, 0), y))
  }
}

#if HAS_LINES
/* Dot products at any strides. Each sum has four parts, which do not wait for each other. */
HELPER void TYPED(dots)(const struct product *product) {
  const struct product p = *product;
  for (index j = 0; j < p.n; j++)
    for (index i = 0; i < p.m; i++) {
      Element sums[4] = {0};
      index l = 0;
      for (; l + 4 <= p.k; l += 4)
        UNROLLED(part, 4, 4) sums[part] = TYPED(add_term)(sums[part], A(i, l + part), B(l + part, j));
      for (; l < p.k; l++)
        sums[0] = TYPED(add_term)(sums[0], A(i, l), B(l, j));
      C(i, j) = (sums[1] + sums[2]) + (sums[3] + sums[0]);
    }
}
#endif

#if HAS_LINES && CATEGORY != COMPLEX
/* For bytes, only the low one of each lane is right. */
#undef TERMS
#if KIND == 1
#define TERMS(x, y) ((x) * (y) + ((x) >> 8) * ((y) >> 8))
#else
#define TERMS(x, y) ((x) * (y))
#endif
#define TERMS_AT(Vector, at) TERMS(*(const Vector *)&x[at], *(const Vector *)&y[at])

/* Of two dense lines of 16 bytes or more. */
INLINE Element TYPED(dense_dot)(const char *x, const char *y, index bytes) {
  typedef unsigned Words __attribute__((vector_size(16), aligned(1), may_alias));
  static const unsigned MASKS[8] = {0, 0, 0, 0, -1, -1, -1, -1};
  Line even = {0}, odd = {0};
  index at = 0;
  for (; at + 2 * WIDE_BYTES <= bytes; at += 2 * WIDE_BYTES)
    even += TERMS_AT(Line, at), odd += TERMS_AT(Line, at + WIDE_BYTES);
  if (bytes & WIDE_BYTES)
    even += TERMS_AT(Line, at), at += WIDE_BYTES;

  /* The last vector steps back. Both operands lose the lanes that are counted already: 0 * 0 raises nothing. */
  const Words mask = *(const Words *)((const char *)MASKS + (bytes & 15));
  const ShortLine last_x = (ShortLine)(*(const Words *)&x[bytes - 16] & mask);
  const ShortLine last_y = (ShortLine)(*(const Words *)&y[bytes - 16] & mask);
  ShortLine sums = TERMS(last_x, last_y);
  if (WIDE_BYTES > 16 && bytes & 16)
    sums += TERMS_AT(ShortLine, at);
  const union { Line whole; ShortLine parts[WIDE_BYTES / 16]; } wide = {even + odd};
  UNROLLED(part, WIDE_BYTES / 16, 2) sums += wide.parts[part];

  sums += (ShortLine)__builtin_shuffle((Words)sums, (Words){2, 3, 0, 1});
  if (KIND <= 4)
    sums += (ShortLine)__builtin_shuffle((Words)sums, (Words){1, 0, 3, 2});
  return KIND <= 2 ? sums[0] + sums[1] : sums[0];
}

/* Dense rows times dense columns. */
HELPER void TYPED(dense_dots)(const struct product *product) {
  const struct product p = *product;
  for (index j = 0; j < p.n; j++)
    for (index i = 0; i < p.m; i++)
      C(i, j) = TYPED(dense_dot)((const char *)&A(i, 0), (const char *)&B(0, j), p.k * KIND);
}
#endif

#if CATEGORY == LOGICAL
/* Sets the result if each of its elements has an early true term, where libgfortran would stop too. */
HELPER int TYPED(by_early_terms)(const struct product *product) {
  const struct product p = *product;
  const index most = p.k < EARLY_TERMS ? p.k : EARLY_TERMS;
  for (index j = 0; j < p.n; j++)
    for (index i = 0; i < p.m; i++) {
      index l = 0;
      while (!TYPED(add_term)(0, A(i, l), B(l, j)))
        if (++l == most)
          return 0;
      C(i, j) = 1;
    }
  return 1;
}
#endif

/* False if the library must compute the product after all. */
INLINE int TYPED(help)(struct product p, enum way way) {
  if (way == LIBRARY)
    return 0;
  if (way == CLEARING) {
    if (p.m > 0 && p.n > 0)
      TYPED(clear)(p.c.base, p.m, p.n, p.c.row_stride, p.c.column_stride);
    return 1;
  }
  /* The address of `p` would keep it in memory, and arguments on the stack would slow the caller's prologue. */
  volatile struct product copy;
  copy.m = p.m, copy.k = p.k, copy.n = p.n;
#define PLACE(x) (copy.x.base = p.x.base, copy.x.row_stride = p.x.row_stride, copy.x.column_stride = p.x.column_stride)
  PLACE(c), PLACE(a), PLACE(b);
  const struct product *stored = (const struct product *)&copy;
  switch (way) {
#if HAS_LINES
  case DENSE_OUTER_PRODUCT:
    return TYPED(dense_outer_product)(stored), 1;
  case DOTS:
    return TYPED(dots)(stored), 1;
#endif
#if HAS_LINES && CATEGORY != COMPLEX
  case DENSE_DOTS:
    return TYPED(dense_dots)(stored), 1;
#elif CATEGORY == LOGICAL
  case BY_EARLY_TERMS:
    return TYPED(by_early_terms)(stored);
#endif
  default:
    return TYPED(outer_product)(stored), 1;
  }
}
