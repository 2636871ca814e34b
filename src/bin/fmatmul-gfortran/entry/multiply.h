/* Runs the code that shape.h chose for a product of one type. */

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

/* False, with nothing done, unless it is a square matrix of this side times another, or times a vector. */
INLINE int TYPED(try_square)(struct product p, index side, int has_vector) {
  const index n = has_vector ? 1 : side;
  if (p.m != side || p.k != side || p.n != n)
    return 0;
  TYPED(straight_line)((struct product){p.c, p.a, p.b, side, side, n});
  return 1;
}

INLINE void TYPED(multiply)(struct product p, enum code code, int has_vector, int is_temporary) {
  if (p.m < 1 || p.k < 1 || p.n < 1)
    __builtin_unreachable();
  int dense = is_dense(p);
  switch (code) {
  case STRAIGHT_LINE:
#if HAS_VECTORS && CATEGORY != COMPLEX
    /* A temporary is better as scalars, which GCC merges with the rest of the statement. */
    if (sizeof(Element) == 8 && p.m == 3 && p.n > 1 && IS_CONSTANT(p.c.row_stride) && p.c.row_stride == 1 && !is_temporary)
      return TYPED(three_rows)(p);
#elif HAS_VECTORS
    if (TYPED(LANES) > 1 && p.m > 1 && IS_CONSTANT(dense) && dense && (sizeof(Element) == 8 || !is_temporary))
      return TYPED(by_vectors)(p);
#endif
    return TYPED(straight_line)(p);
  case BY_VECTORS:
    return TYPED(by_vectors)(p);
  case KEEPING_C:
#if HAS_VECTORS && CATEGORY == REAL
    if (sizeof(Element) == 8 && p.m > 1)
      return TYPED(keeping_c_in_vectors)(p);
    if (sizeof(Element) == 4 && p.m == 2)
      return TYPED(keeping_c_in_squares)(p);
#endif
    return TYPED(keeping_c)(p);
  case KEEPING_A:
#if HAS_VECTORS && CATEGORY == REAL && defined __AVX__
    if (sizeof(Element) == 8 && p.m == 3 && IS_CONSTANT(p.c.row_stride) && p.c.row_stride == 1)
      return TYPED(keeping_three_rows)(p);
#endif
    return TYPED(keeping_a)(p);
  case BY_SCALARS:
    return TYPED(by_scalars)(p);
  case BY_BLOCKS:
    /* Two or three dimensions, and spinors, are the commonest reasons for a small extent. */
    if (!IS_CONSTANT(p.k) && CATEGORY == REAL && TYPED(try_square)(p, 3, has_vector))
      return;
    if (!IS_CONSTANT(p.k) && (CATEGORY == REAL || CATEGORY == COMPLEX) && KIND <= 8 && TYPED(try_square)(p, 2, has_vector))
      return;
    return TYPED(by_blocks)(p);
  }
}
