// A stand-in for libcublas.so.MAJOR, on the mock driver. Compile with -DMAJOR=12 or 13.
#include "mock.h"
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { REAL4 = 0, REAL8 = 1, HALF = 2, COMPLEX4 = 4, COMPLEX8 = 5, BFLOAT16 = 14 };
enum { DEFAULT_MATH = 0, PEDANTIC_MATH = 2, NO_REDUCED_PRECISION_REDUCTION = 16 };
enum { COMPUTE_32F = 68, COMPUTE_32F_PEDANTIC = 69, COMPUTE_64F = 70, COMPUTE_64F_PEDANTIC = 71 };
enum { PLAIN, TRANSPOSE, ADJOINT };

typedef struct { Stream *stream; int math_mode; } Handle;
// With `is_listed`, the address is that of a list of addresses.
typedef struct { uint64_t address; int type, operation, leading; long long stride; int is_listed; } Operand;
typedef struct { int m, n, k, count; double complex alpha, beta; Operand a, b, c; } Gemm;
typedef struct { void *start; size_t down, across; int conjugated; } Matrix;

static size_t size_of(int type) {
  return type == HALF || type == BFLOAT16 ? 2 : type == REAL4 ? 4 : type == COMPLEX8 ? 16 : 8;
}

// The short formats, by their bits of fraction: 10 for IEEE half, and 7 for bfloat16.
static float widen(uint16_t bits, int fraction) {
  int top = 0x7fff >> fraction, exponent = bits >> fraction & top, digits = bits & ((1 << fraction) - 1);
  float size = exponent == top ? (digits ? NAN : INFINITY)
             : ldexp(digits + (exponent ? 1 << fraction : 0), (exponent ? exponent : 1) - top / 2 - fraction);
  return bits >> 15 ? -size : size;
}

static uint16_t narrow(float x, int fraction) {
  int top = 0x7fff >> fraction, infinity = top << fraction, sign = signbit(x) ? 0x8000 : 0;
  if (!isfinite(x)) return isnan(x) ? 0x7fff : sign | infinity;
  int exponent = x != 0 && ilogbf(x) + top / 2 > 1 ? ilogbf(x) + top / 2 : 1;
  int bits = ((exponent - 1) << fraction) + (int)nearbyint(ldexp(fabsf(x), fraction + top / 2 - exponent));
  return sign | (bits < infinity ? bits : infinity);
}

#define AT(type, matrix, i, j) ((type *)matrix.start)[(i) * matrix.down + (j) * matrix.across]
#define REAL(x, matrix) (x)
#define COMPLEX(x, matrix) (matrix.conjugated ? __builtin_complex(__real__(x), -__imag__(x)) : (x))
#define SHORT(x, matrix) widen(x, fraction)
#define NARROW(x) narrow(x, fraction)
// As in any BLAS, a zero α or β hides the NaNs of its term.
#define MULTIPLY(stored, type, LOAD, STORE) \
  for (int j = 0; j < g->n; j++) { \
    type *sum = memset(sums, 0, g->m * sizeof(type)), alpha = g->alpha, beta = g->beta; \
    for (int p = 0; p < g->k && alpha != 0; p++) \
      for (int i = 0; i < g->m; i++) sum[i] += LOAD(AT(stored, a, i, p), a) * LOAD(AT(stored, b, p, j), b); \
    for (int i = 0; i < g->m; i++) { \
      type scaled = alpha == 1 ? sum[i] : alpha * sum[i]; \
      if (beta != 0) scaled += beta == 1 ? LOAD(AT(stored, c, i, j), c) : beta * LOAD(AT(stored, c, i, j), c); \
      AT(stored, c, i, j) = STORE(scaled); \
    } \
  }

static Matrix matrix(Operand x, int index, int rows, int cols) {
  size_t size = size_of(x.type), height = x.operation ? cols : rows, width = x.operation ? rows : cols;
  uint64_t address = x.is_listed ? *(uint64_t *)mock_device_range(x.address + 8 * index, 8)
                                 : x.address + index * x.stride * size;
  mock_require(height > 0 && width > 0 && (size_t)x.leading >= height, "extents are valid");
  mock_require(address % 16 == 0 && (width == 1 || x.leading * size % 16 == 0), "columns are aligned");
  void *start = mock_device_range(address, ((width - 1) * x.leading + height) * size);
  return x.operation ? (Matrix){start, x.leading, 1, x.operation == ADJOINT} : (Matrix){start, 1, x.leading, 0};
}

static void run_gemm(void *data) {
  const Gemm *g = data;
  int type = g->c.type, fraction = type == HALF ? 10 : 7;
  void *sums = malloc(g->m * sizeof(double complex));
  for (int index = 0; index < g->count; index++) {
    Matrix a = matrix(g->a, index, g->m, g->k), b = matrix(g->b, index, g->k, g->n), c = matrix(g->c, index, g->m, g->n);
    mock_require(c.start != a.start && c.start != b.start, "the result is not an operand");
    if (type == REAL4) MULTIPLY(float, float, REAL, )
    if (type == REAL8) MULTIPLY(double, double, REAL, )
    if (type == COMPLEX4) MULTIPLY(float complex, float complex, COMPLEX, )
    if (type == COMPLEX8) MULTIPLY(double complex, double complex, COMPLEX, )
    if (size_of(type) == 2) MULTIPLY(uint16_t, float, SHORT, NARROW)
  }
  free(sums);
}

static double complex scalar(int type, const void *value) {
  return type == REAL8    ? *(const double *)value
       : type == COMPLEX4 ? *(const float complex *)value
       : type == COMPLEX8 ? *(const double complex *)value
                          : *(const float *)value;
}

static int enqueue_gemm(Handle *handle, Gemm g, const void *alpha, const void *beta, int compute, int algorithm) {
  static int types_seen;
  int type = g.c.type;
  if (!(types_seen & 1 << type)) mock_initialise_lazily();
  types_seen |= 1 << type;
  int pedantic = type == REAL4 || type == COMPLEX4 ? COMPUTE_32F_PEDANTIC : COMPUTE_64F_PEDANTIC;
  if (size_of(type) == 2)
    mock_require(compute == COMPUTE_32F && handle->math_mode == NO_REDUCED_PRECISION_REDUCTION, "sums in single");
  else if (type == REAL8 && compute == COMPUTE_64F)
    mock_require(handle->math_mode == DEFAULT_MATH && !getenv("CUBLAS_EMULATE_DOUBLE_PRECISION"), "no emulation");
  else
    mock_require(compute == pedantic && handle->math_mode == PEDANTIC_MATH, "full precision");
  mock_require(type == g.a.type && type == g.b.type && algorithm == -1, "one type, and the default algorithm");
  mock_require(g.count == 1 || (g.count > 1 && (g.c.is_listed || g.c.stride >= (long long)g.c.leading * g.n)), "results are apart");
  g.alpha = scalar(type, alpha), g.beta = scalar(type, beta);
  mock_enqueue(handle->stream, run_gemm, memcpy(malloc(sizeof g), &g, sizeof g));
  return 0;
}

int cublasGemmEx(Handle *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                 uint64_t a, int a_type, int lda, uint64_t b, int b_type, int ldb,
                 const void *beta, uint64_t c, int c_type, int ldc, int compute, int algorithm) {
  ENTER(1);
  Gemm g = {m, n, k, 1, .a = {a, a_type, op_a, lda}, {b, b_type, op_b, ldb}, {c, c_type, PLAIN, ldc}};
  return enqueue_gemm(handle, g, alpha, beta, compute, algorithm);
}

int cublasGemmStridedBatchedEx(Handle *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                               uint64_t a, int a_type, int lda, long long a_stride,
                               uint64_t b, int b_type, int ldb, long long b_stride, const void *beta,
                               uint64_t c, int c_type, int ldc, long long c_stride, int count, int compute, int algorithm) {
  ENTER(1);
  Gemm g = {m, n, k, count, .a = {a, a_type, op_a, lda, a_stride}, {b, b_type, op_b, ldb, b_stride},
            {c, c_type, PLAIN, ldc, c_stride}};
  return enqueue_gemm(handle, g, alpha, beta, compute, algorithm);
}

int cublasGemmBatchedEx(Handle *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                        uint64_t a, int a_type, int lda, uint64_t b, int b_type, int ldb,
                        const void *beta, uint64_t c, int c_type, int ldc, int count, int compute, int algorithm) {
  ENTER(1);
  Gemm g = {m, n, k, count, .a = {a, a_type, op_a, lda, 0, 1}, {b, b_type, op_b, ldb, 0, 1}, {c, c_type, PLAIN, ldc, 0, 1}};
  return enqueue_gemm(handle, g, alpha, beta, compute, algorithm);
}

typedef struct { void *start; int type; size_t len, step; double alpha; } Scaling;

static void run_scaling(void *data) {
  const Scaling *s = data;
  for (size_t i = 0; i < s->len; i++)
    if (s->type == REAL4) ((float *)s->start)[i * s->step] *= s->alpha;
    else ((double *)s->start)[i * s->step] *= s->alpha;
}

int cublasScalEx(Handle *handle, int n, const void *alpha, int alpha_type, uint64_t x, int type, int step, int execution) {
  ENTER(1);
  mock_require((type == REAL4 || type == REAL8) && alpha_type == type && execution == type, "one real type");
  Scaling s = {mock_device_range(x, ((n - 1) * (size_t)step + 1) * size_of(type)), type, n, step, scalar(type, alpha)};
  mock_enqueue(handle->stream, run_scaling, memcpy(malloc(sizeof s), &s, sizeof s));
  return 0;
}

const char *cublasGetStatusName(int status) {
  return status == 3 ? "CUBLAS_STATUS_ALLOC_FAILED" : "CUBLAS_STATUS_EXECUTION_FAILED";
}

int cublasGetProperty(int property, int *value) {
  ENTER(0);
  return *value = property == 0 ? MAJOR : 1, 0;
}

int cublasCreate_v2(Handle **handle) {
  ENTER(1);
  *handle = calloc(1, sizeof **handle);
  return mock_count(1), 0;
}

int cublasDestroy_v2(Handle *handle) {
  ENTER(1);
  free(handle);
  return mock_count(-1), 0;
}

int cublasSetStream_v2(Handle *handle, Stream *stream) {
  ENTER(1);
  mock_mark_compute(stream);
  return handle->stream = stream, 0;
}

int cublasSetMathMode(Handle *handle, int mode) {
  ENTER(1);
  return handle->math_mode = mode, 0;
}
