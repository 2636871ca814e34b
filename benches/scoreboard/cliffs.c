// Times the cells that cliffs.py writes to standard input, one a line, with the plain compiler's kernel and the wrapper's.
// For each it prints both times in nanoseconds, and whether the results agree. Define GFORTRAN for that compiler.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { INTEGER, REAL, COMPLEX, LOGICAL, CATEGORIES };
enum { RANDOM, SPARSE, ALL_FALSE, FILLINGS };
enum { MOST_KIND = 16, MOST_BYTES = 32, MOST_ELEMENTS = 1 << 17 };

// Each compiler's descriptor, and its type codes. A step is in elements.
#ifdef GFORTRAN
typedef struct {
    char *base;
    size_t offset, size;
    int version;
    unsigned char rank, type;
    short attribute;
    ptrdiff_t span;
    struct dimension { ptrdiff_t step, lower_bound, upper_bound; } dim[2];
} Descriptor;

static Descriptor describe(int category, int kind, size_t size, int rank) {
    static const unsigned char TYPE_CODES[CATEGORIES] = {[INTEGER] = 1, [LOGICAL] = 2, [REAL] = 3, [COMPLEX] = 4};
    return (Descriptor){.size = size, .rank = rank, .type = TYPE_CODES[category], .span = size};
}

static struct dimension dimension(ptrdiff_t extent, ptrdiff_t step, ptrdiff_t size) {
    return (struct dimension){step, 1, extent};
}
#else
typedef struct {
    char *base;
    size_t size;
    int version;
    unsigned char rank, type, attribute, extra;
    struct dimension { ptrdiff_t lower_bound, extent, stride; } dim[2];
} Descriptor;

static Descriptor describe(int category, int kind, size_t size, int rank) {
    static const unsigned char TYPE_CODES[CATEGORIES][MOST_KIND + 1] = {
        [INTEGER] = {[1] = 7, [2] = 8, [4] = 9, [8] = 10, [16] = 11},
        [REAL] = {[4] = 27, [8] = 28, [10] = 29},
        [COMPLEX] = {[4] = 34, [8] = 35},
        [LOGICAL] = {[1] = 39, [2] = 13, [4] = 14, [8] = 15},
    };
    return (Descriptor){.size = size, .version = 20240719, .rank = rank, .type = TYPE_CODES[category][kind]};
}

static struct dimension dimension(ptrdiff_t extent, ptrdiff_t step, ptrdiff_t size) {
    return (struct dimension){1, extent, step * size};
}
#endif

typedef struct {
    int category, kind;
    // From the lowest element to just past the highest, and from the lowest to the first.
    size_t bytes, start;
    Descriptor descriptor;
} Array;

typedef void Kernel(void *c, void *a, void *b, int *m, int *k, int *n);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

// Aligned as by malloc, at a place in the page that differs for each of the three arrays.
static char *new_room(int role) {
    char *memory = aligned_alloc(4096, MOST_ELEMENTS * MOST_BYTES + 4096);
    if (!memory) abort();
    return memory + 16 + 1344 * role;
}

// Small positive whole numbers, so that every order of summation gives the same bits.
static void fill(char *part, int category, int kind, int filling) {
    int small = 1 + random() % 3;
    if (category == INTEGER) {
        for (int byte = 0; byte < kind; byte++) part[byte] = random();
    } else if (category == LOGICAL) {
        memset(part, 0, kind);
        part[0] = filling != ALL_FALSE && random() % (filling == SPARSE ? 50 : 2) == 0;
    } else if (kind == 4) {
        *(float *)part = small;
    } else if (kind == 8) {
        *(double *)part = small;
    } else {
        *(long double *)part = small;
    }
}

static char *values(const Array *array, int role, int filling) {
    static char *kept[3][CATEGORIES][MOST_KIND + 1][FILLINGS];
    char **data = &kept[role][array->category][array->kind][filling];
    if (!*data) {
        *data = new_room(role);
        size_t size = array->descriptor.size, part = array->category == COMPLEX ? size / 2 : size;
        for (size_t at = 0; at < MOST_ELEMENTS * size; at += part) fill(*data + at, array->category, array->kind, filling);
    }
    return *data;
}

// Category, kind and rank, then an extent and a step in elements for each dimension. Only the first step may be negative.
static Array read_array(void) {
    Array array = {0};
    int rank;
    if (scanf("%d %d %d", &array.category, &array.kind, &rank) != 3) abort();
    ptrdiff_t size = array.kind == 10 ? 16 : array.kind * (array.category == COMPLEX ? 2 : 1);
    array.descriptor = describe(array.category, array.kind, size, rank);
    array.bytes = size;
    for (int axis = 0; axis < rank; axis++) {
        ptrdiff_t extent, step;
        if (scanf("%td %td", &extent, &step) != 2) abort();
        array.descriptor.dim[axis] = dimension(extent, step, size);
        size_t span = extent ? (extent - 1) * labs(step) * size : 0;
        array.bytes += span;
        if (step < 0) array.start += span;
    }
    if (array.bytes > MOST_ELEMENTS * (size_t)size) abort();
    return array;
}

static double nanoseconds(Kernel *kernel, void **arrays, int *extents, int count) {
    double start = now();
    for (int i = 0; i < count; i++) kernel(arrays[0], arrays[1], arrays[2], extents, extents + 1, extents + 2);
    return (now() - start) / count;
}

static int agree(const Array *result, const char *x, const char *y) {
    if (result->kind != 10) return !memcmp(x, y, result->bytes);
    for (size_t at = 0; at < result->bytes; at += 16)
        if (memcmp(x + at, y + at, 10)) return 0;
    return 1;
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    // The plain kernels may be in a library, where their MATMUL is the compiler's and not this program's.
    void *sides[2] = {RTLD_DEFAULT, RTLD_DEFAULT};
    if (count > 2 && !(sides[0] = dlopen(arguments[2], RTLD_NOW | RTLD_DEEPBIND))) abort();
    const int rounds = atoi(arguments[1]);
    // Nanoseconds in a batch: hundreds of times the clock's own cost.
    const double batch_time = 12e3;
    char *result = new_room(0), *expected = new_room(0), name[64], symbol[80];
    int is_described, filling, extents[3];
    while (scanf("%63s %d %d %d %d %d", name, &is_described, &filling, extents, extents + 1, extents + 2) == 6) {
        Array arrays[3];
        void *passed[3];
        for (int role = 0; role < 3; role++) {
            Array *array = &arrays[role];
            *array = read_array();
            array->descriptor.base = (role ? values(array, role, filling) : result) + array->start;
            passed[role] = is_described ? (void *)&array->descriptor : array->descriptor.base;
        }
        Kernel *kernels[2];
        for (int side = 0; side < 2; side++) {
            snprintf(symbol, sizeof symbol, "kernel_%s_%s_", side ? "wrapped" : "plain", name);
            if (!(kernels[side] = (Kernel *)dlsym(sides[side], symbol))) abort();
            memcpy(result, values(arrays, 0, RANDOM), arrays[0].bytes);
            nanoseconds(kernels[side], passed, extents, 1);
            if (!side) memcpy(expected, result, arrays[0].bytes);
        }
        int is_right = agree(arrays, result, expected);
        double best[2];
        for (int side = 0; side < 2; side++) best[side] = nanoseconds(kernels[side], passed, extents, 1);
        for (int turn = 0; turn < 2 * rounds; turn++) {
            int side = turn % 2;
            best[side] = fmin(best[side], nanoseconds(kernels[side], passed, extents, 1 + batch_time / best[side]));
        }
        printf("%.2f %.2f %d\n", best[0], best[1], is_right);
        fflush(stdout);
    }
}
