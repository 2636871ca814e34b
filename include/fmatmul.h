/* fmatmul for C and C++: batches of matrix products, and matrices that stay on a GPU.
 * docs/interface.md has an example of each item. Link with `pkg-config --libs fmatmul`.
 *
 * Every function may be called from any thread. After an error, nothing has been written. */
#ifndef FMATMUL_H
#define FMATMUL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fmatmul_status {
    FMATMUL_OK = 0,
    FMATMUL_BAD_ARGUMENT = 1, /* a null pointer, an unknown constant, or a result that overlaps itself */
    FMATMUL_BAD_SHAPE = 2,
    FMATMUL_BAD_TYPE = 3,
    FMATMUL_BAD_COUNT = 4,    /* batches of different lengths */
    FMATMUL_NO_MATRIX = 5,    /* a device matrix that was released, or never made */
    FMATMUL_HOST_FULL = 6,
    FMATMUL_DEVICE_FULL = 7,
    FMATMUL_DEVICE_UNAVAILABLE = 8 /* it failed, or this process was forked from the one that opened it */
} fmatmul_status;

/* One line on this thread's last error. The next error overwrites it. */
const char *fmatmul_last_error(void);

typedef enum fmatmul_type {
    FMATMUL_SAME_TYPE = 0, /* only for fmatmul_device_from_host */
    FMATMUL_FLOAT = 1,
    FMATMUL_DOUBLE = 2,
    FMATMUL_COMPLEX_FLOAT = 3,
    FMATMUL_COMPLEX_DOUBLE = 4,
    FMATMUL_HALF = 5,    /* IEEE binary16. Only device matrices are multiplied in this type or the next, */
    FMATMUL_BFLOAT16 = 6 /* with sums in float. */
} fmatmul_type;

typedef enum fmatmul_op {
    FMATMUL_AS_IS = 0,
    FMATMUL_TRANSPOSE = 1,
    FMATMUL_ADJOINT = 2 /* the conjugate of the transpose */
} fmatmul_op;

/* A matrix in host memory, or a batch of `count` of them. Strides and offsets are in elements, of any sign.
 * Element (i, j) of a member is at i * row_stride + j * col_stride from its start. Member p starts at
 *     members[p]                  if `members` is not null; else
 *     data + offsets[p]           if `offsets` is not null; else
 *     data + p * batch_stride.
 * A result is written through these pointers, in spite of `const`. */
typedef struct fmatmul_matrix {
    fmatmul_type type;
    const void *data;
    size_t rows, cols, count;
    ptrdiff_t row_stride, col_stride, batch_stride;
    const ptrdiff_t *offsets;
    const void *const *members;
} fmatmul_matrix;

/* `count` matrices back to back, each stored column after column. */
static inline fmatmul_matrix fmatmul_column_major(fmatmul_type type, const void *data, size_t rows, size_t cols,
                                                  size_t count) {
    fmatmul_matrix matrix = {type, data, rows, cols, count, 1, (ptrdiff_t)rows, (ptrdiff_t)(rows * cols), NULL, NULL};
    return matrix;
}

/* The same, each stored row after row. */
static inline fmatmul_matrix fmatmul_row_major(fmatmul_type type, const void *data, size_t rows, size_t cols,
                                               size_t count) {
    fmatmul_matrix matrix = {type, data, rows, cols, count, (ptrdiff_t)cols, 1, (ptrdiff_t)(rows * cols), NULL, NULL};
    return matrix;
}

/* c = alpha * op_a(a) * op_b(b) + beta * c, for each member of c. An operand whose count is 1 serves them all.
 * c may overlap a or b. alpha and beta point to numbers of c's type. A null alpha is 1.
 * If beta is null or 0, c is not read, as in BLAS. */
fmatmul_status fmatmul_host_update(const fmatmul_matrix *c, const void *alpha, const fmatmul_matrix *a,
                                   fmatmul_op op_a, const fmatmul_matrix *b, fmatmul_op op_b, const void *beta);

/* Names a matrix or batch on the GPU, or in host memory if there is no GPU. {0} names none.
 * Release each one that a function writes to `*result`. */
typedef struct fmatmul_device_matrix {
    uint64_t id;
} fmatmul_device_matrix;

/* Copies `source` to the device. `storage` is FMATMUL_SAME_TYPE, or a half type to round real numbers to. */
fmatmul_status fmatmul_device_from_host(fmatmul_device_matrix *result, const fmatmul_matrix *source,
                                        fmatmul_type storage);

/* Waits for `source` and copies it. `target` has its shape, count and type; for a half type, float or double will do. */
fmatmul_status fmatmul_device_to_host(fmatmul_device_matrix source, const fmatmul_matrix *target);

/* A new matrix, op_a(a) * op_b(b). Both have one type. An operand whose count is 1 serves a whole batch. */
fmatmul_status fmatmul_device_multiply(fmatmul_device_matrix *result, fmatmul_device_matrix a, fmatmul_op op_a,
                                       fmatmul_device_matrix b, fmatmul_op op_b);

/* As fmatmul_host_update. For a half type, alpha and beta point to floats. No other matrix changes. */
fmatmul_status fmatmul_device_update(fmatmul_device_matrix c, const void *alpha, fmatmul_device_matrix a,
                                     fmatmul_op op_a, fmatmul_device_matrix b, fmatmul_op op_b, const void *beta);

/* A new matrix, the transpose of each member. It shares the source's memory until one of the two is updated. */
fmatmul_status fmatmul_device_transpose(fmatmul_device_matrix *result, fmatmul_device_matrix source);

/* A new batch of the listed members, counted from 0, which may repeat. It shares memory in the same way. */
fmatmul_status fmatmul_device_select(fmatmul_device_matrix *result, fmatmul_device_matrix source,
                                     const size_t *members, size_t count);

typedef struct fmatmul_device_info {
    fmatmul_type type;
    int is_on_gpu;
    size_t rows, cols, count;
} fmatmul_device_info;

fmatmul_status fmatmul_device_describe(fmatmul_device_matrix matrix, fmatmul_device_info *info);

/* Any later use of the matrix, a second release included, gives FMATMUL_NO_MATRIX. */
fmatmul_status fmatmul_device_release(fmatmul_device_matrix matrix);

#ifdef __cplusplus
}
#endif

#endif
