/* Prints this machine's real(8) FMA peak in GFLOP/s and its read bandwidth in GB/s from several streams and from one,
   on OMP_NUM_THREADS threads. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
typedef double vector __attribute__((vector_size(8 * LANES)));

/* Enough independent sums to hide the latency of two FMA units, and few enough for 16 registers. */
enum { CHAINS = 12, STEPS = 4000000, STREAMS = 8, ROUNDS = 9, BYTES = 512 << 20 };
static volatile double opaque = 0.5;

static void keep(const vector *sums, int count) {
  double total = 0;
  for (int i = 0; i < count; i++)
    for (int lane = 0; lane < LANES; lane++) total += sums[i][lane];
  if (total < 0) abort();
}

static double gflops(void) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    vector factor = (vector){0} + opaque, sums[CHAINS];
    for (int i = 0; i < CHAINS; i++) sums[i] = factor + (double)i;
    for (int step = 0; step < STEPS; step++)
      for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;
    keep(sums, CHAINS);
  }
  return 2e-9 * LANES * CHAINS * STEPS * omp_get_max_threads() / (omp_get_wtime() - start);
}

/* Each step reads a vector from STREAMS places, which are `apart`. Far apart, they keep more cache misses in flight. */
enum { LENGTH = BYTES / sizeof(vector) / STREAMS - 17 };
static double bandwidth(const vector *data, size_t step, size_t apart) {
  double start = omp_get_wtime();
#pragma omp parallel
  {
    vector sums[STREAMS] = {0};
#pragma omp for
    for (size_t i = 0; i < LENGTH; i++)
      for (int stream = 0; stream < STREAMS; stream++) sums[stream] += data[i * step + stream * apart];
    keep(sums, STREAMS);
  }
  return 1e-9 * LENGTH * STREAMS * sizeof(vector) / (omp_get_wtime() - start);
}

int main(void) {
  vector *data = aligned_alloc(sizeof(vector), BYTES);
  if (!data) return 1;
#pragma omp parallel for
  for (size_t i = 0; i < BYTES / sizeof(vector); i++) data[i] = (vector){0} + opaque;
  double peak = 0, rate = 0, plain_rate = 0;
  for (int round = 0; round < ROUNDS; round++) {
    peak = __builtin_fmax(peak, gflops());
    rate = __builtin_fmax(rate, bandwidth(data, 1, LENGTH));
    plain_rate = __builtin_fmax(plain_rate, bandwidth(data, STREAMS, 1));
  }
  printf("%f %f %f\n", peak, rate, plain_rate);
}
