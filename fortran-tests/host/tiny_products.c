/* tiny_products THREADS CALLS: each thread multiplies that often at line 1 with one shape, and at line 2 with two shapes in turn.
   Then the program sleeps for a tenth of a second. */
#include <pthread.h>
#include <unistd.h>

#include "../c/descriptors.h"
#include "../c/require.h"

static long calls;

static void multiply(int n, int line) {
  double a[64], c[64];
  for (int i = 0; i < n * n; i++) a[i] = 2;
  Array x = matrix(a, CFI_type_double, 8, n, n, 1, n), result = matrix(c, CFI_type_double, 8, n, n, 1, n);
  _FortranAMatmulDirectReal8Real8(&result, &x, &x, "tiny.f90", line);
  REQUIRE(c[n * n - 1] == 4 * n);
}

static void *work(void *_) {
  for (long i = 0; i < calls; i++) multiply(4, 1), multiply(i % 2 ? 2 : 8, 2);
  return _;
}

int main(int count, char **words) {
  pthread_t threads[64];
  REQUIRE(count == 3 && atoi(words[1]) <= 64);
  calls = atol(words[2]);
  for (int i = 0; i < atoi(words[1]); i++) REQUIRE(!pthread_create(threads + i, NULL, work, NULL));
  for (int i = 0; i < atoi(words[1]); i++) pthread_join(threads[i], NULL);
  usleep(100000);
  puts("PASS");
}
