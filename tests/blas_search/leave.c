/* The main thread leaves by pthread_exit: after a product, or with "later", before another thread's. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "../../fortran-tests/c/descriptors.h"
#include "../../fortran-tests/c/require.h"

enum { N = 300 };

static void *multiply(void *main_thread) {
  static double a[N * N] = {3}, c[N * N];
  if (main_thread) pthread_join((pthread_t)main_thread, NULL);
  Array operand = matrix(a, CFI_type_double, 8, N, N, 1, N), result = matrix(c, CFI_type_double, 8, N, N, 1, N);
  _FortranAMatmulDirectReal8Real8(&result, &operand, &operand, __FILE__, __LINE__);
  REQUIRE(c[0] == 9);
  puts("PASS");
  return NULL;
}

int main(int count, char **words) {
  /* Turns a hang into a failure. The BLAS's threads block every signal that can be blocked. */
  timer_t timer;
  REQUIRE(count == 2);
  REQUIRE(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer));
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 200}, NULL);
  if (strcmp(words[1], "later")) multiply(NULL);
  else REQUIRE(!pthread_create(&(pthread_t){0}, NULL, multiply, (void *)pthread_self()));
  pthread_exit(NULL);
}
