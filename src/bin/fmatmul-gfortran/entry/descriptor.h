/* gfortran's array descriptor, and the matrix that it describes. The same for every type. */

#define INLINE __attribute__((always_inline)) static inline

typedef __PTRDIFF_TYPE__ index;

/* The values of a descriptor's `type`. */
#define INTEGER 1
#define LOGICAL 2
#define REAL 3
#define COMPLEX 4
#define DERIVED 5

struct dimension {
  index stride, lower, upper;
};

/* The caller's type is another, and has only `rank` dimensions. */
struct __attribute__((may_alias)) descriptor {
  void *base;
  index offset;
  index element_bytes;
  int version;
  signed char rank, type;
  short attribute;
  index span;
  struct dimension dimensions[2];
};

/* Strides are in elements. */
struct matrix {
  void *base;
  index rows, columns, row_stride, column_stride;
};

/* How an array stands in a product. */
enum form { MATRIX, ROW, COLUMN };

INLINE index extent(const struct descriptor *array, int dimension) {
  return array->dimensions[dimension].upper - array->dimensions[dimension].lower + 1;
}

INLINE struct matrix as_matrix(const struct descriptor *array, enum form form) {
  index length = extent(array, 0), stride = array->dimensions[0].stride;
  if (form == MATRIX)
    return (struct matrix){array->base, length, extent(array, 1), stride, array->dimensions[1].stride};
  if (form == ROW)
    return (struct matrix){array->base, 1, length, 0, stride};
  return (struct matrix){array->base, length, 1, stride, 0};
}

/* The inverse of `as_matrix`. */
#define SET_MATRIX(array, matrix, form, first)                                               \
  {                                                                                          \
    array->base = matrix.base;                                                               \
    array->dimensions[0].stride = form == ROW ? matrix.column_stride : matrix.row_stride;    \
    array->dimensions[0].lower = first;                                                      \
    array->dimensions[0].upper = (form == ROW ? matrix.columns : matrix.rows) - 1 + first;   \
    if (form == MATRIX) {                                                                    \
      array->dimensions[1].stride = matrix.column_stride;                                    \
      array->dimensions[1].lower = first;                                                    \
      array->dimensions[1].upper = matrix.columns - 1 + first;                               \
    }                                                                                        \
  }

/* For a new result, with the lower bounds that the caller counts on. */
INLINE void set_matrix(struct descriptor *array, struct matrix matrix, enum form form) {
  array->offset = 0;
  SET_MATRIX(array, matrix, form, 0)
}

/* Only what the library reads. Each upper bound is an extent, and so needs no register of its own. Unless the stores
   are volatile, GCC joins them, and builds their vectors before it knows whether the product stays inline. */
INLINE void describe(volatile struct descriptor *array, struct matrix matrix, enum form form, int type, index element_bytes) {
  array->element_bytes = element_bytes;
  array->rank = form == MATRIX ? 2 : 1;
  array->type = type;
  SET_MATRIX(array, matrix, form, 1)
}

/* An empty operand can have a negative extent. */
INLINE struct matrix unallocated(index rows, index columns) {
  rows = rows < 0 ? 0 : rows;
  return (struct matrix){0, rows, columns < 0 ? 0 : columns, 1, rows};
}

INLINE struct matrix scaled(struct matrix x, index factor) {
  return (struct matrix){x.base, x.rows, x.columns, x.row_stride * factor, x.column_stride * factor};
}

/* The wrapper sets these bits in POINTER_SIDES and SECTION_SIDES, if some product has a pointer there,
   or a section of one. */
enum side { RESULT = 1, LEFT = 2, RIGHT = 4 };

#if POINTER_SIDES && __GNUC__ < 12
#error "before gfortran 12, spans are not known to be set"
#endif

/* The bytes that a stride of 1 stands for. */
INLINE index span_of(const struct descriptor *array, enum side side, index element_bytes) {
  return POINTER_SIDES & side ? array->span : element_bytes;
}

INLINE struct matrix transposed(struct matrix x) {
  return (struct matrix){x.base, x.columns, x.rows, x.column_stride, x.row_stride};
}
