// The GPU route inside a program that has threads, children, exit handlers or CUDA work of its own.
// It runs against the mock driver and against a real one.
//
// usage: host SCENARIO M K N [COUNT]
#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool product_is_right(int m, int k, int n, bool adds);

static int m, k, n, count = 1;
static atomic_int products;

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "FAIL: line %d: %s\n", __LINE__, #condition), _exit(1)))
// Calls the driver as the program's own CUDA code would, and gives the status.
#define DRIVER(name, ...) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))(__VA_ARGS__)

static void multiply(void) {
  REQUIRE(product_is_right(m, k, n, false));
  products++;
}

static void repeat(void) {
  for (int i = 0; i < count; i++) multiply();
}

static void update(void) {
  for (int i = 0; i < count; i++) REQUIRE(product_is_right(m, k, n, true));
}

static void *repeat_in_thread(void *unused) { return repeat(), unused; }

static void *multiply_for_ever(void *unused) {
  for (;;) multiply();
  return unused;
}

static pthread_t start_with_small_stack(void *(*work)(void *)) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  REQUIRE(!pthread_create(&thread, &attributes, work, NULL));
  return thread;
}

static void start_busy_thread(void) {
  start_with_small_stack(multiply_for_ever);
  while (products < 2) usleep(100);
}

static void *current_context(void) {
  void *context;
  REQUIRE(!DRIVER(cuCtxGetCurrent, &context));
  return context;
}

static void flags(void) {
  feclearexcept(FE_ALL_EXCEPT);
  repeat();
  REQUIRE(!fetestexcept(FE_ALL_EXCEPT));
}

static void threads(void) {
  pthread_t callers[32];
  for (int i = 0; i < 32; i++) callers[i] = start_with_small_stack(repeat_in_thread);
  for (int i = 0; i < 32; i++) pthread_join(callers[i], NULL);
}

// Each child leaves through `exit`, and so runs the handlers that it has inherited.
static void forks(void) {
  start_busy_thread();
  for (int i = 0; i < count; i++) {
    int status;
    pid_t child = fork();
    if (child == 0) alarm(60), multiply(), exit(0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  }
  for (int before = products; products < before + 2;) usleep(100);
}

static void linger(void) { usleep(50000); }

static void exit_during_product(void) {
  atexit(linger);
  start_busy_thread();
}

// One handler runs after CUDA's own, and one before.
static void exit_handlers(void) {
  atexit(multiply);
  multiply();
  atexit(multiply);
}

static void first_in_exit_handler(void) { atexit(multiply); }

static void own_context(void) {
  void *own;
  int mode = 0;
  multiply();
  REQUIRE(current_context() == NULL);
  REQUIRE(!DRIVER(cuCtxCreate_v2, &own, 0, 0));
  multiply();
  REQUIRE(current_context() == own);
  REQUIRE(!DRIVER(cuThreadExchangeStreamCaptureMode, &mode) && mode == 0);
}

// What `cudaDeviceReset` does: it destroys this process's context, and touches no other.
static void reset(void) {
  multiply();
  REQUIRE(!DRIVER(cuDevicePrimaryCtxReset_v2, 0));
  multiply();
}

// The program takes all of the card but COUNT MiB, after a small product has started cuBLAS.
static void crowded(void) {
  void *context;
  uint64_t address;
  size_t free_bytes, total;
  REQUIRE(product_is_right(50, 50, 50, false));
  REQUIRE(!DRIVER(cuDevicePrimaryCtxRetain, &context, 0) && !DRIVER(cuCtxPushCurrent_v2, context));
  REQUIRE(!DRIVER(cuMemGetInfo_v2, &free_bytes, &total));
  REQUIRE(!DRIVER(cuMemAlloc_v2, &address, free_bytes - ((size_t)count << 20)));
  multiply();
  multiply();
  REQUIRE(!DRIVER(cuMemFree_v2, address));
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
  const struct { const char *name; void (*run)(void); } scenarios[] = {
      SCENARIO(repeat), SCENARIO(update), SCENARIO(flags), SCENARIO(threads), SCENARIO(forks),
      SCENARIO(exit_during_product), SCENARIO(exit_handlers), SCENARIO(first_in_exit_handler),
      SCENARIO(own_context), SCENARIO(reset), SCENARIO(crowded)};
  REQUIRE(argc >= 5);
  m = atoi(argv[2]), k = atoi(argv[3]), n = atoi(argv[4]);
  if (argc > 5) count = atoi(argv[5]);
  for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
    if (!strcmp(argv[1], scenarios[i].name)) return scenarios[i].run(), puts("PASS") < 0;
  REQUIRE(!"a known scenario");
}
