/* The largest eigenvalue of a matrix that stays on the device. Each step brings back one number.
 *
 *     cc -O2 power_iteration.c $(pkg-config --cflags --libs fmatmul) && ./a.out */
#include "check.h"
#include <math.h>

enum { N = 200 };
static double a[N][N], x[N];

int main(void) {
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) a[i][j] = 1 + (i < j ? i : j);
        x[i] = 1;
    }
    double norm = sqrt(N), previous = 0, square = 0;
    fmatmul_matrix host_a = fmatmul_row_major(FMATMUL_DOUBLE, a, N, N, 1);
    fmatmul_matrix host_x = fmatmul_row_major(FMATMUL_DOUBLE, x, N, 1, 1);
    fmatmul_matrix host_square = fmatmul_row_major(FMATMUL_DOUBLE, &square, 1, 1, 1);

    fmatmul_device_matrix da, dx, dsquare;
    check(fmatmul_device_from_host(&da, &host_a, FMATMUL_SAME_TYPE));
    check(fmatmul_device_from_host(&dx, &host_x, FMATMUL_SAME_TYPE));
    int step = 0;
    for (; step < 100 && fabs(norm - previous) > 1e-13 * norm; step++) {
        double alpha = 1 / norm;
        check(fmatmul_device_update(dx, &alpha, da, FMATMUL_AS_IS, dx, FMATMUL_AS_IS, NULL)); /* x = a x / |x| */
        check(fmatmul_device_multiply(&dsquare, dx, FMATMUL_TRANSPOSE, dx, FMATMUL_AS_IS));
        check(fmatmul_device_to_host(dsquare, &host_square));
        check(fmatmul_device_release(dsquare));
        previous = norm;
        norm = sqrt(square);
    }
    printf("the largest eigenvalue is %.6f, after %d steps %s\n", norm, step, place_of(da));
    check(fmatmul_device_release(da));
    check(fmatmul_device_release(dx));

    double exact = pow(2 * sin(acos(-1) / (4 * N + 2)), -2);
    return fabs(norm - exact) <= 1e-11 * exact ? 0 : 1;
}
