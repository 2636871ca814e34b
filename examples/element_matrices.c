/* The stiffness matrices k = area * b' * d * b of a mesh of triangles in plane stress, in two batched calls.
 *
 *     cc -O2 element_matrices.c $(pkg-config --cflags --libs fmatmul) && ./a.out */
#include "check.h"
#include <math.h>

/* The unit square is cut into cells, and each cell into two triangles. */
enum { CELLS = 70, COUNT = 2 * CELLS * CELLS };
static const int halves[2][3][2] = {{{0, 0}, {1, 0}, {0, 1}}, {{1, 1}, {0, 1}, {1, 0}}};
static const double area = 1.0 / COUNT;
/* Stress from strain, for a Young's modulus of 15/16 and a Poisson's ratio of 1/4. */
static const double d[3][3] = {{1, 0.25, 0}, {0.25, 1, 0}, {0, 0, 0.375}};
static double b[COUNT][3][6], db[COUNT][3][6], k[COUNT][6][6], u[COUNT][6], force[COUNT][6];

static void describe_element(int e) {
    double x[3], y[3];
    for (int i = 0; i < 3; i++) {
        x[i] = (double)(e / 2 % CELLS + halves[e % 2][i][0]) / CELLS;
        y[i] = (double)(e / 2 / CELLS + halves[e % 2][i][1]) / CELLS;
    }
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3, last = (i + 2) % 3;
        b[e][0][2 * i] = b[e][2][2 * i + 1] = (y[next] - y[last]) / (2 * area);
        b[e][1][2 * i + 1] = b[e][2][2 * i] = (x[last] - x[next]) / (2 * area);
        u[e][2 * i] = x[i] + 2 * y[i];
        u[e][2 * i + 1] = 3 * y[i];
    }
}

static fmatmul_matrix batch(const void *data, size_t rows, size_t cols) {
    return fmatmul_row_major(FMATMUL_DOUBLE, data, rows, cols, COUNT);
}

int main(void) {
    for (int e = 0; e < COUNT; e++) describe_element(e);

    /* One d serves the whole batch. */
    fmatmul_matrix one_d = fmatmul_row_major(FMATMUL_DOUBLE, d, 3, 3, 1);
    fmatmul_matrix all_b = batch(b, 3, 6), all_db = batch(db, 3, 6), all_k = batch(k, 6, 6);
    check(fmatmul_host_update(&all_db, NULL, &one_d, FMATMUL_AS_IS, &all_b, FMATMUL_AS_IS, NULL));
    check(fmatmul_host_update(&all_k, &area, &all_b, FMATMUL_TRANSPOSE, &all_db, FMATMUL_AS_IS, NULL));

    /* The displacement u = (x + 2y, 3y) has the strain s = (1, 3, 2) everywhere, so u.k.u adds up to s.d.s = 13. */
    fmatmul_matrix all_u = batch(u, 6, 1), all_forces = batch(force, 6, 1);
    check(fmatmul_host_update(&all_forces, NULL, &all_k, FMATMUL_AS_IS, &all_u, FMATMUL_AS_IS, NULL));
    double work = 0;
    for (int e = 0; e < COUNT; e++)
        for (int i = 0; i < 6; i++) work += u[e][i] * force[e][i];
    printf("%d elements, twice the strain energy is %.9f\n", COUNT, work);
    return fabs(work - 13) < 1e-8 ? 0 : 1;
}
