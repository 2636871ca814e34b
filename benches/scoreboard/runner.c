// Times a suite's generated statements for the driver. It answers each line of standard input with one line:
//   cell CATEGORY KIND NUMBER M K N ORDER LIBXSMM ELEMENTS...
//                  makes the arrays and runs the statement once. The second array is a reflection if it has an ORDER.
//   sums           the checksums of that run's result
//   check SUMS     whether they agree with another program's, and the result is still finite and normal
//   time SECONDS   the best time of one statement, after about that long
#define _GNU_SOURCE
#include <complex.h>
#include <dlfcn.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double best_time(void (*repeat)(int count), int *batch, double allowed);

enum { MOST_ARRAYS = 5, CHECKSUMS = 2, PAGE = 4096 };

static void (*caller)(int count, int m, int k, int n, void *, void *, void *, void *, void *);
static int m, k, n, kind, batch;
static bool is_integer, is_complex;
static void *allocations[MOST_ARRAYS], *arrays[MOST_ARRAYS];
// A complex element counts as two parts.
static long result_parts;
static double checksums[CHECKSUMS], norm;
static uint64_t state;

#ifdef WITH_LIBXSMM
#include <libxsmm.h>

static void (*kernel)(const void *, const void *, void *);

void libxsmm_multiply(const void *a, const void *b, void *c) { kernel(a, b, c); }

static void make_kernel(const char *how) {
    bool nt = !strcmp(how, "nt"), as_row = !strcmp(how, "row");
    int rows = as_row ? 1 : m, columns = as_row ? m : n;
    int flags = nt ? LIBXSMM_GEMM_FLAG_TRANS_B : 0, ldb = nt ? n : k, prefetch = LIBXSMM_GEMM_PREFETCH_NONE;
#define MAKE(dispatch, type) \
    (void *)dispatch(rows, columns, k, &rows, &ldb, &rows, &(type){1}, &(type){0}, &flags, &prefetch)
    kernel = kind == 4 ? MAKE(libxsmm_smmdispatch, float) : MAKE(libxsmm_dmmdispatch, double);
}
#else
static void make_kernel(const char *how) { (void)how; }
#endif

// Xorshift, so that every contender gets the same data. The result is between -1 and 1.
static double uniform(void) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (int64_t)state * 0x1p-63;
}

static double load(const void *array, long i) {
    if (is_integer) return ((const int32_t *)array)[i];
    return kind == 4 ? ((const float *)array)[i] : ((const double *)array)[i];
}

static void store(void *array, long i, double value) {
    if (is_integer) {
        ((int32_t *)array)[i] = 8 * value;
    } else if (kind == 4) {
        ((float *)array)[i] = value;
    } else {
        ((double *)array)[i] = value;
    }
}

// I - 2vv'/v'v, which can be applied for ever without a change of norm.
static void store_reflection(void *array, int order) {
    double complex v[order];
    double square = 0;
    for (int i = 0; i < order; i++) {
        v[i] = uniform();
        if (is_complex) v[i] += I * uniform();
        square += creal(v[i] * conj(v[i]));
    }
    for (int j = 0, part = 0; j < order; j++) {
        for (int i = 0; i < order; i++) {
            double complex element = (i == j) - 2 * v[i] * conj(v[j]) / square;
            store(array, part++, creal(element));
            if (is_complex) store(array, part++, cimag(element));
        }
    }
}

static void repeat(int count) { caller(count, m, k, n, arrays[0], arrays[1], arrays[2], arrays[3], arrays[4]); }

// Sums with random weights, so that every element counts, and so does every gap that must stay as it was.
static void take_checksums(void) {
    double square = 0, sums[CHECKSUMS] = {0};
    for (long i = 0; i < result_parts; i++) {
        double value = load(arrays[0], i);
        square += value * value;
        for (int s = 0; s < CHECKSUMS; s++) sums[s] += uniform() * value;
    }
    memcpy(checksums, sums, sizeof sums);
    norm = sqrt(square);
}

static void prepare(char *request) {
    char category[16], how[16], name[32];
    int number, order, used;
    sscanf(request, "cell %15s %d %d %d %d %d %d %15s%n", category, &kind, &number, &m, &k, &n, &order, how, &used);
    is_integer = !strcmp(category, "integer");
    is_complex = !strcmp(category, "complex");
    snprintf(name, sizeof name, "repeat_%d", number);
    caller = dlsym(RTLD_DEFAULT, name);
    state = 88172645463325252u;
    request += used;
    for (int slot = 0; slot < MOST_ARRAYS; slot++) {
        long parts = strtol(request, &request, 10) * (is_complex ? 2 : 1);
        free(allocations[slot]);
        char *memory = allocations[slot] = malloc(parts * kind + PAGE);
        // Every contender gets the same addresses within a page, aligned to 16 bytes only, as by malloc.
        arrays[slot] = memory + (16 + 1344 * slot - (uintptr_t)memory) % PAGE;
        for (long i = 0; i < parts; i++) store(arrays[slot], i, uniform());
        if (slot == 0) result_parts = parts;
    }
    if (order) store_reflection(arrays[1], order);
    make_kernel(how);
    batch = 1;
    repeat(1);
    take_checksums();
}

static bool is_right(char *expected) {
    // Rounding errors grow as the root of a sum's length. The root also stands in for a result that cancels.
    double root = sqrt(fmax(m, fmax(k, n)));
    double epsilon = kind == 4 && !is_integer ? FLT_EPSILON : DBL_EPSILON;
    for (int s = 0; s < CHECKSUMS; s++) {
        if (!(fabs(checksums[s] - strtod(expected, &expected)) <= 16 * epsilon * root * (norm + root))) return false;
    }
    for (long i = 0; i < result_parts; i++) {
        double size = fabs(load(arrays[0], i));
        if (!isfinite(size) || (size > 0 && size < (kind == 4 ? FLT_MIN : DBL_MIN))) return false;
    }
    return true;
}

int main(void) {
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line + strcspn(line, " \n");
        if (!strncmp(line, "cell", 4)) {
            prepare(line);
            puts("ready");
        } else if (!strncmp(line, "sums", 4)) {
            printf("%a %a\n", checksums[0], checksums[1]);
        } else if (!strncmp(line, "check", 5)) {
            puts(is_right(rest) ? "right" : "wrong");
        } else {
            printf("%e\n", best_time(repeat, &batch, atof(rest)));
        }
        fflush(stdout);
    }
}
