/* What takes the place of libgfortran's MATMUL of one type, inside each caller. */

void TYPED(fmatmul_gfortran_matmul)(struct descriptor *, const struct descriptor *, const struct descriptor *);

__attribute__((noreturn, cold)) void _gfortran_runtime_error(const char *, ...);

/* Nothing defines it: the wrapper looks for a call, and then compiles the source another way. */
void fmatmul_needs_gfortrans_loops(void);

/* For `transpose(array%part)`, gfortran describes all of `array`, and the place of the part is lost. */
INLINE int TYPED(is_lost)(const struct descriptor *operand) {
  return CATEGORY == LOGICAL ? operand->type == DERIVED : operand->element_bytes != sizeof(Element);
}

/* In units of Operand. Only logical operands can differ from the result in size. */
INLINE struct matrix TYPED(operand_matrix)(struct matrix x, index bytes) {
  return CATEGORY == LOGICAL ? scaled(x, bytes) : x;
}

/* For parts of a derived type that are no whole number of elements apart. Strides are in bytes. */
__attribute__((noinline, unused)) static void TYPED(by_bytes)(struct product p) {
#define AT(x, i, j) ((char *)p.x.base + (i) * p.x.row_stride + (j) * p.x.column_stride)
  for (index j = 0; j < p.n; j++)
    for (index i = 0; i < p.m; i++) {
      Element sum = 0;
      Operand x, y;
      for (index l = 0; l < p.k; l++) {
        __builtin_memcpy(&x, AT(a, i, l), sizeof x);
        __builtin_memcpy(&y, AT(b, l, j), sizeof y);
        sum = TYPED(add_term)(sum, x, y);
      }
      __builtin_memcpy(AT(c, i, j), &sum, sizeof sum);
    }
}

/* Without `noclone`, GCC may leave a copy out of line and say nothing. */
__attribute__((always_inline, noclone)) extern inline void TYPED(_gfortran_matmul)(
    struct descriptor *result, const struct descriptor *left, const struct descriptor *right) {
  enum form a_form = left->rank == 2 ? MATRIX : ROW, b_form = right->rank == 2 ? MATRIX : COLUMN;
  enum form c_form = a_form == ROW ? ROW : b_form;
  index a_bytes = left->element_bytes, b_bytes = right->element_bytes;
  struct matrix a = as_matrix(left, a_form), b = as_matrix(right, b_form);

  int a_is_lost = TYPED(is_lost)(left), b_is_lost = TYPED(is_lost)(right);
  if (IS_CONSTANT(a_is_lost) & a_is_lost | IS_CONSTANT(b_is_lost) & b_is_lost)
    fmatmul_needs_gfortrans_loops();

  /* A null base asks for an allocation. GCC cannot prove that a dummy array is never null. But gfortran
     stores the null last, so where the extent is a known constant, a null would be one too. */
  int is_null = result->base == 0;
  index length = extent(result, 0);
  int allocates = is_null & (IS_CONSTANT(is_null) | !IS_CONSTANT(length));
  struct matrix c = allocates ? unallocated(a.rows, b.columns) : as_matrix(result, c_form);

#if POINTER_SIDES
  index size = sizeof(Element), c_span = allocates ? size : span_of(result, RESULT, size);
  index a_size = CATEGORY == LOGICAL ? a_bytes : size, a_span = span_of(left, LEFT, a_size);
  index b_size = CATEGORY == LOGICAL ? b_bytes : size, b_span = span_of(right, RIGHT, b_size);
  int spread = (c_span != size) * RESULT | (a_span != a_size) * LEFT | (b_span != b_size) * RIGHT;
  if (__builtin_expect(spread, 0) && !(a_is_lost | b_is_lost)) {
    if (spread & SECTION_SIDES)
      _gfortran_runtime_error("gfortran passes MATMUL the wrong address for a section of a pointer to a component. "
                              "Copy the pointer's target to an array first");
    if ((c_span % size | a_span % a_size | b_span % b_size) != 0 && conforms(product_of(c, a, b))) {
      if (allocates)
        c.base = __builtin_malloc(c.rows * c.columns * size + 1);
      /* With no memory, the library tries again and reports it. */
      if (c.base) {
        TYPED(by_bytes)(product_of(scaled(c, c_span), scaled(a, a_span), scaled(b, b_span)));
        if (allocates)
          set_matrix(result, c, c_form);
        return;
      }
    }
    c = scaled(c, c_span / size), a = scaled(a, a_span / a_size), b = scaled(b, b_span / b_size);
  }
#endif

  struct product p = product_of(c, TYPED(operand_matrix)(a, a_bytes), TYPED(operand_matrix)(b, b_bytes));
  enum code by_rows = code_for(p, TYPED(LANES), CATEGORY);
  enum code by_columns = code_for(transposed_product(p), TYPED(LANES), CATEGORY);
  int exchanges = by_rows == BY_BLOCKS && (by_columns != BY_BLOCKS || a_form == ROW);
  enum code code = exchanges ? by_columns : by_rows;
  if (exchanges)
    p = transposed_product(p);
  /* A null that is no constant is left to the library: a call of malloc would cost every product its registers. */
  int mallocs = allocates & IS_CONSTANT(is_null);
  enum way way = LIBRARY;
  if (__builtin_expect(!(a_is_lost | b_is_lost) && allocates == mallocs && conforms(p), 1))
    way = way_for(p, code, CATEGORY, sizeof(Element), HAS_LINES, mallocs);
  /* If this fails, the library tries again and reports it. */
  if (mallocs && way != LIBRARY) {
    p.c.base = c.base = __builtin_malloc(p.m * p.n * sizeof(Element) + (way == CLEARING));
    way = c.base ? way : LIBRARY;
  }

  if (__builtin_expect(way == IN_LINE, 1)) {
    /* gfortran numbers its temporaries from 0. This guess affects only speed. */
    int is_temporary = allocates || result->dimensions[0].lower == 0;
    TYPED(multiply)(p, code, c_form != MATRIX, !IS_CONSTANT(is_temporary) | is_temporary);
  } else if (!TYPED(help)(p, way)) {
    /* With the caller's own descriptors, the inline code would have to store them too. */
    struct descriptor c_copy, a_copy, b_copy;
    describe(&c_copy, c, c_form, CATEGORY, sizeof(Element));
    describe(&a_copy, a, a_form, left->type, a_bytes);
    describe(&b_copy, b, b_form, right->type, b_bytes);
    TYPED(fmatmul_gfortran_matmul)(&c_copy, &a_copy, &b_copy);
    /* It lays out a new result as we do. Keeping our extents keeps them constant for the caller's loops. */
    c.base = c_copy.base;
  }
  if (allocates)
    set_matrix(result, c, c_form);
}
