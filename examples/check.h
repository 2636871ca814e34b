/* What the C examples share. */
#include <fmatmul.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(fmatmul_status status) {
    if (status == FMATMUL_OK) return;
    fprintf(stderr, "fmatmul: %s\n", fmatmul_last_error());
    exit(1);
}

static inline const char *place_of(fmatmul_device_matrix matrix) {
    fmatmul_device_info info;
    check(fmatmul_device_describe(matrix, &info));
    return info.is_on_gpu ? "on the GPU" : "in host memory";
}
