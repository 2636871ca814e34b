/* A product of matrices that are stored in 16 bits and summed in single precision, on tensor cores if there are any.
 *
 *     cc -O2 half_precision.c $(pkg-config --cflags --libs fmatmul) && ./a.out */
#include "check.h"
#include <math.h>

enum { N = 192 };
static float a[N * N], b[N * N], c[N * N], single[N * N];

static fmatmul_matrix square(float *data) { return fmatmul_column_major(FMATMUL_FLOAT, data, N, N, 1); }

static void compare(const char *name, fmatmul_type storage, float rounding) {
    fmatmul_matrix host_a = square(a), host_b = square(b), host_c = square(c);
    fmatmul_device_matrix da, db, dc;
    check(fmatmul_device_from_host(&da, &host_a, storage));
    check(fmatmul_device_from_host(&db, &host_b, storage));
    check(fmatmul_device_multiply(&dc, da, FMATMUL_AS_IS, db, FMATMUL_AS_IS));
    check(fmatmul_device_to_host(dc, &host_c));

    float error = 0;
    for (int i = 0; i < N * N; i++) {
        float relative = fabsf(c[i] - single[i]) / single[i];
        if (isnan(relative) || relative > error) error = relative;
    }
    printf("%s %s: the largest relative error is %.1e\n", name, place_of(dc), error);
    /* Both operands and the result were rounded, and no term cancels another. */
    if (!(rounding / 8 < error && error < 3 * rounding)) exit(1);

    check(fmatmul_device_release(da));
    check(fmatmul_device_release(db));
    check(fmatmul_device_release(dc));
}

int main(void) {
    for (int i = 0; i < N * N; i++) {
        a[i] = rand() / (float)RAND_MAX;
        b[i] = rand() / (float)RAND_MAX;
    }
    fmatmul_matrix host_a = square(a), host_b = square(b), host_single = square(single);
    check(fmatmul_host_update(&host_single, NULL, &host_a, FMATMUL_AS_IS, &host_b, FMATMUL_AS_IS, NULL));

    compare("IEEE half", FMATMUL_HALF, 0x1p-11f);
    compare("bfloat16", FMATMUL_BFLOAT16, 0x1p-8f);
}
