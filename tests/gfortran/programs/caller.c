// Calls libgfortran's names with no libgfortran in the process. The argument chooses what goes wrong.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct { ptrdiff_t stride, lower, upper; } dim[2];
} Array;

void _gfortran_matmul_r8(Array *, Array *, Array *, int, int, void *);
void _gfortran_matmul_l16(Array *, Array *, Array *);

#define REQUIRE(condition) if (!(condition)) return printf("FAIL at line %d\n", __LINE__)

static Array matrix(void *base, size_t bytes, int type, ptrdiff_t rows, ptrdiff_t cols) {
    return (Array){base, 0, bytes, 0, 2, type, 0, 0, {{1, 1, rows}, {rows, -3, cols - 4}}};
}

int main(int count, char **words) {
    const char *fault = count > 1 ? words[1] : "";
    double x[] = {1, 2, 3, 4, 5, 6}, y[] = {1, 10, 100};
    Array a = matrix(x, 8, 3, 2, 3), b = matrix(y, 8, 3, 3, 1), c;
    if (!strcmp(fault, "extent")) b.dim[0].upper = 2;
    if (!strcmp(fault, "rank")) a.rank = 3;
    if (!strcmp(fault, "memory")) a = matrix(x, 8, 3, 1L << 29, 0), b = matrix(y, 8, 3, 0, 1L << 29);
    puts("started");
    for (int turn = 0; turn < 2; turn++) {
        // gfortran sets only the base of a result to be allocated, and may pass garbage for a BLAS.
        memset(&c, 0x55, sizeof c);
        c.base = NULL;
        _gfortran_matmul_r8(&c, &a, &b, 1, -1, (void *)8);
        REQUIRE(((double *)c.base)[0] == 531 && ((double *)c.base)[1] == 642 && c.offset == 0);
        REQUIRE(c.dim[0].stride == 1 && c.dim[0].lower == 0 && c.dim[0].upper == 1);
        REQUIRE(c.dim[1].stride == 2 && c.dim[1].lower == 0 && c.dim[1].upper == 0);
        free(c.base);
    }

    // No Fortran statement has a logical(16) result.
    __int128 truth[] = {-1, -1}, wide[] = {256, 1};
    char narrow[] = {1};
    a = matrix(wide, 16, 2, 2, 1), b = matrix(narrow, 1, 2, 1, 1), c = matrix(truth, 16, 2, 2, 1);
    _gfortran_matmul_l16(&c, &a, &b);
    REQUIRE(truth[0] == 0 && truth[1] == 1);
    puts("PASS");
}
