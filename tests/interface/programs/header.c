// The C interface: each way of placing a batch, each error, threads and fork.
//
// usage: header gpu|host, where it must find its device matrices
#include <complex.h>
#include <fmatmul.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "FAIL: line %d: %s\n", __LINE__, fmatmul_last_error()), _exit(1)))
#define OK(call) REQUIRE((call) == FMATMUL_OK)
#define FAILS(call, status, text) REQUIRE((call) == FMATMUL_##status && strstr(fmatmul_last_error(), text))
#define AS_IS FMATMUL_AS_IS

enum { M = 3, K = 4, N = 5, COUNT = 3, ROOM = 64 };
typedef enum { STRIDE, BACKWARDS, OFFSETS, MEMBERS, SHARED, PLACEMENTS } Placement;
static int expects_gpu;

static size_t bytes_of(fmatmul_type type) { return (size_t[]){0, 4, 8, 8, 16}[type]; }

static void put(fmatmul_type type, void *place, double complex value) {
  if (type == FMATMUL_FLOAT) *(float *)place = value;
  if (type == FMATMUL_DOUBLE) *(double *)place = value;
  if (type == FMATMUL_COMPLEX_FLOAT) *(float complex *)place = value;
  if (type == FMATMUL_COMPLEX_DOUBLE) *(double complex *)place = value;
}

static double complex get(fmatmul_type type, const void *place) {
  return type == FMATMUL_FLOAT           ? *(float *)place
         : type == FMATMUL_DOUBLE        ? *(double *)place
         : type == FMATMUL_COMPLEX_FLOAT ? *(float complex *)place
                                         : *(double complex *)place;
}

typedef struct {
  fmatmul_matrix matrix;
  void *memory;
  ptrdiff_t starts[COUNT];
  const void *members[COUNT];
} Batch;

// Whole numbers, by rows in a list and else by columns with gaps.
static void make(Batch *batch, fmatmul_type type, size_t rows, size_t cols, Placement placement) {
  char *memory = batch->memory = malloc(COUNT * ROOM * bytes_of(type));
  for (int i = 0; i < COUNT * ROOM; i++) put(type, memory + i * bytes_of(type), rand() % 5 - 2 + (rand() % 5 - 2) * I);
  int is_listed = placement == OFFSETS || placement == MEMBERS;
  for (int p = 0; p < COUNT; p++) {
    batch->starts[p] = ROOM * (is_listed ? (p + 1) % COUNT : placement == BACKWARDS ? COUNT - 1 - p : p);
    if (placement == SHARED) batch->starts[p] = 0;
    batch->members[p] = memory + batch->starts[p] * bytes_of(type);
  }
  fmatmul_matrix *matrix = &batch->matrix;
  if (is_listed) {
    *matrix = fmatmul_row_major(type, placement == OFFSETS ? memory : NULL, rows, cols, COUNT);
    if (placement == OFFSETS) matrix->offsets = batch->starts;
    if (placement == MEMBERS) matrix->members = batch->members;
  } else {
    *matrix = fmatmul_column_major(type, batch->members[0], rows, cols, placement == SHARED ? 1 : COUNT);
    matrix->row_stride = 2, matrix->col_stride = 2 * rows + 1;
    matrix->batch_stride = batch->starts[1] - batch->starts[0];
  }
}

static void *place(const Batch *batch, int i, int j, int p) {
  ptrdiff_t offset = i * batch->matrix.row_stride + j * batch->matrix.col_stride;
  return (char *)batch->members[p] + offset * bytes_of(batch->matrix.type);
}

static double complex element(const Batch *batch, fmatmul_op op, int i, int j, int p) {
  double complex value = get(batch->matrix.type, op == AS_IS ? place(batch, i, j, p) : place(batch, j, i, p));
  return op == FMATMUL_ADJOINT ? conj(value) : value;
}

static fmatmul_device_matrix on_device(const fmatmul_matrix *matrix) {
  fmatmul_device_matrix made;
  OK(fmatmul_device_from_host(&made, matrix, FMATMUL_SAME_TYPE));
  return made;
}

#define EACH_RESULT \
  for (int p = 0; p < COUNT; p++) \
    for (int i = 0; i < M; i++) \
      for (int j = 0; j < N; j++)

// The seed chooses the placements, the ops and the factors.
static void update_is_right(fmatmul_type type, unsigned seed, int uses_device) {
  srand(seed);
  fmatmul_op op_a = rand() % 3, op_b = rand() % 3;
  Batch a, b, c;
  make(&a, type, op_a ? K : M, op_a ? M : K, rand() % PLACEMENTS);
  make(&b, type, op_b ? N : K, op_b ? K : N, rand() % PLACEMENTS);
  make(&c, type, M, N, rand() % SHARED);
  double complex wanted[COUNT][M][N];
  void *factors[2] = {malloc(bytes_of(type)), malloc(bytes_of(type))};
  put(type, factors[0], 2 - I);
  put(type, factors[1], rand() % 2 ? -3 + 2 * I : 0);
  void *alpha = rand() % 3 ? factors[0] : NULL, *beta = rand() % 3 ? factors[1] : NULL;
  EACH_RESULT {
    double complex sum = 0;
    for (int l = 0; l < K; l++) sum += element(&a, op_a, i, l, p) * element(&b, op_b, l, j, p);
    wanted[p][i][j] = (alpha ? get(type, alpha) : 1) * sum;
    if (beta && get(type, beta) != 0) wanted[p][i][j] += get(type, beta) * element(&c, AS_IS, i, j, p);
    else put(type, place(&c, i, j, p), NAN);
  }
  if (uses_device) {
    fmatmul_device_matrix da = on_device(&a.matrix), db = on_device(&b.matrix), dc = on_device(&c.matrix);
    OK(fmatmul_device_update(dc, alpha, da, op_a, db, op_b, beta));
    OK(fmatmul_device_to_host(dc, &c.matrix));
    OK(fmatmul_device_release(da) | fmatmul_device_release(db) | fmatmul_device_release(dc));
  } else {
    OK(fmatmul_host_update(&c.matrix, alpha, &a.matrix, op_a, &b.matrix, op_b, beta));
  }
  EACH_RESULT REQUIRE(element(&c, AS_IS, i, j, p) == wanted[p][i][j]);
  free(a.memory), free(b.memory), free(c.memory), free(factors[0]), free(factors[1]);
}

static fmatmul_matrix doubles(const double *data, size_t rows, size_t cols, size_t count) {
  return fmatmul_row_major(FMATMUL_DOUBLE, data, rows, cols, count);
}

static void matrices_are_values(void) {
  double x[] = {1, 2, 3, 4}, y[6];
  fmatmul_matrix square = doubles(x, 2, 2, 1), rows = doubles(x, 1, 2, 2), columns = doubles(y, 2, 1, 3);
  fmatmul_device_matrix dx = on_device(&rows), transposed, chosen, twice = on_device(&square);
  OK(fmatmul_device_transpose(&transposed, dx));
  OK(fmatmul_device_select(&chosen, transposed, (size_t[]){1, 0, 1}, 3));
  OK(fmatmul_device_update(dx, NULL, dx, AS_IS, twice, AS_IS, NULL));
  OK(fmatmul_device_release(transposed));
  OK(fmatmul_device_to_host(chosen, &columns));
  REQUIRE(!memcmp(y, (double[]){3, 4, 1, 2, 3, 4}, sizeof y));
  fmatmul_device_info info;
  OK(fmatmul_device_describe(chosen, &info));
  REQUIRE(info.type == FMATMUL_DOUBLE && info.rows == 2 && info.cols == 1 && info.count == 3);
  REQUIRE(info.is_on_gpu == expects_gpu);
  OK(fmatmul_host_update(&square, NULL, &square, AS_IS, &square, AS_IS, NULL));
  REQUIRE(!memcmp(x, (double[]){7, 10, 15, 22}, sizeof x));
}

static void halves_come_and_go_as_bits(void) {
  uint16_t three = 0x4200, result;
  float alpha = 2;
  fmatmul_matrix source = fmatmul_row_major(FMATMUL_HALF, &three, 1, 1, 1), target = source;
  target.data = &result;
  fmatmul_device_matrix dx = on_device(&source);
  OK(fmatmul_device_update(dx, &alpha, dx, AS_IS, dx, AS_IS, &alpha));
  OK(fmatmul_device_to_host(dx, &target));
  REQUIRE(result == 0x4e00);  // 24
  FAILS(fmatmul_host_update(&target, NULL, &source, AS_IS, &source, AS_IS, NULL), BAD_TYPE, "half precision");
}

static void errors_write_nothing(void) {
  double x[12] = {1}, y[12] = {0};
  const fmatmul_matrix a = doubles(x, 2, 2, 3), c = doubles(y, 2, 2, 3);
  fmatmul_matrix bad;
#define WITH(matrix, change) (bad = matrix, bad.change, &bad)
#define UPDATE(c, a, b) fmatmul_host_update(c, NULL, a, AS_IS, b, AS_IS, NULL)
  FAILS(UPDATE(&c, NULL, &a), BAD_ARGUMENT, "null pointer");
  FAILS(UPDATE(&c, &a, WITH(a, data = NULL)), BAD_ARGUMENT, "null pointer");
  FAILS(UPDATE(&c, &a, WITH(a, members = ((const void *[]){x, NULL, x}))), BAD_ARGUMENT, "a member");
  FAILS(UPDATE(&c, &a, WITH(a, rows = 1)), BAD_SHAPE, "cannot multiply 2x2 by 1x2");
  FAILS(UPDATE(&c, &a, WITH(a, rows = -1)), BAD_SHAPE, "beyond any memory");
  FAILS(UPDATE(&c, &a, WITH(a, batch_stride = PTRDIFF_MIN)), BAD_SHAPE, "beyond any memory");
  FAILS(UPDATE(&c, &a, WITH(a, count = 2)), BAD_COUNT, "3 matrices and another 2");
  FAILS(UPDATE(&c, &a, WITH(a, type = 77)), BAD_TYPE, "77 names no type");
  FAILS(UPDATE(WITH(c, type = FMATMUL_FLOAT), &a, &a), BAD_TYPE, "does not give real(4)");
  FAILS(UPDATE(WITH(c, batch_stride = 3), &a, &a), BAD_ARGUMENT, "overlap");
  FAILS(UPDATE(WITH(c, offsets = ((ptrdiff_t[]){0, 8, 0})), &a, &a), BAD_ARGUMENT, "overlap");
  FAILS(fmatmul_host_update(&c, NULL, &a, 'T', &a, AS_IS, NULL), BAD_ARGUMENT, "84 is no fmatmul_op");
  fmatmul_matrix none = doubles(NULL, 2, 2, 0);
  OK(UPDATE(&none, &none, &none));

  fmatmul_device_matrix da = on_device(&a), gone = on_device(&a), made = {0};
  OK(fmatmul_device_release(gone));
  FAILS(fmatmul_device_release(gone), NO_MATRIX, "released");
  FAILS(fmatmul_device_to_host(gone, &c), NO_MATRIX, "released");
  FAILS(fmatmul_device_multiply(&made, da, AS_IS, made, AS_IS), NO_MATRIX, "never made");
  FAILS(fmatmul_device_multiply(NULL, da, AS_IS, da, AS_IS), BAD_ARGUMENT, "null pointer");
  FAILS(fmatmul_device_describe(da, NULL), BAD_ARGUMENT, "null pointer");
  FAILS(fmatmul_device_select(&made, da, (size_t[]){3}, 1), BAD_ARGUMENT, "a batch of 3");
  FAILS(fmatmul_device_from_host(&made, &a, FMATMUL_FLOAT), BAD_TYPE, "cannot be stored as");
  FAILS(fmatmul_device_to_host(da, WITH(c, count = 2)), BAD_COUNT, "matrices");
  FAILS(fmatmul_device_update(da, NULL, da, AS_IS, on_device(WITH(a, cols = 1)), AS_IS, NULL), BAD_SHAPE, "not 2x1");
  REQUIRE(made.id == 0 && !memcmp(y, (double[12]){0}, sizeof y));
  OK(fmatmul_device_to_host(da, &c));
  REQUIRE(!memcmp(x, y, sizeof y));
}

static fmatmul_device_matrix shared;
static atomic_int rounds, is_over;

static fmatmul_status square_is_right(fmatmul_device_matrix three) {
  double nine = 0;
  fmatmul_matrix target = doubles(&nine, 1, 1, 1);
  fmatmul_device_matrix product;
  fmatmul_status status = fmatmul_device_multiply(&product, three, AS_IS, three, AS_IS);
  if (status != FMATMUL_OK) return status;
  OK(fmatmul_device_to_host(product, &target) | fmatmul_device_release(product));
  REQUIRE(nine == 9);
  return status;
}

static void *keep_busy(void *unused) {
  for (; !is_over; rounds++) OK(square_is_right(shared));
  REQUIRE(!*fmatmul_last_error());
  return unused;
}

static void children_work_beside_busy_threads(void) {
  fmatmul_matrix three = doubles((double[]){3}, 1, 1, 1);
  shared = on_device(&three);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) REQUIRE(!pthread_create(&threads[i], NULL, keep_busy, NULL));
  for (int forks = 0; forks < 20; forks++) {
    for (int seen = rounds; rounds < seen + 3;) usleep(50);
    pid_t child = fork();
    if (child == 0) {
      alarm(60);
      REQUIRE(square_is_right(shared) == (expects_gpu ? FMATMUL_DEVICE_UNAVAILABLE : FMATMUL_OK));
      OK(square_is_right(on_device(&three)) | fmatmul_device_release(shared));
      _exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  }
  is_over = 1;
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

int main(int count, char **words) {
  expects_gpu = count > 1 && !strcmp(words[1], "gpu");
  for (fmatmul_type type = FMATMUL_FLOAT; type <= FMATMUL_COMPLEX_DOUBLE; type++)
    for (unsigned seed = 2; seed < 400; seed++) update_is_right(type, seed + 1000 * type, seed % 2);
  matrices_are_values();
  halves_come_and_go_as_bits();
  errors_write_nothing();
  children_work_beside_busy_threads();
  puts("PASS");
}
