// The timing loop of worker.F90 and runner.c. The compilers disagree on what SYSTEM_CLOCK measures.
#include <math.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// The best time of one statement, after about `allowed` seconds. `batch` starts at 1 for a cell, and grows.
double best_time(void (*repeat)(int count), int *batch, double allowed) {
    // A batch dwarfs the clock's own cost. A statement longer than `warm` needs no second try to warm up.
    const double shortest_batch = 2e-4, warm = 5e-3;
    double best = INFINITY, start = now();
    for (int batches = 0;;) {
        double before = now();
        repeat(*batch);
        double after = now();
        if (after - before < shortest_batch) {
            *batch *= 2;
            continue;
        }
        best = fmin(best, (after - before) / *batch);
        if (++batches > 1 || best > warm) {
            if (after - start > allowed) return best;
        }
    }
}
