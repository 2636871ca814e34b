/* Memory and threads: how much is used, and what happens when there is no more. */
#include <malloc.h>
#include <sys/resource.h>

#include "products.h"

static void limit(int resource, rlim_t value) { REQUIRE(!setrlimit(resource, &(struct rlimit){value, RLIM_INFINITY})); }

/* Leaves the given number of KiB for a product, which may be the first one. */
static void short_of(int resource, const char *field, char **arguments) {
  /* Freed blocks go back to the system, so the spare memory is all there is. */
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
  prepare_large(400);
  if (!strcmp(arguments[1], "warm")) real_product(400, 400, 400);
  limit(resource, (status(field) + atol(arguments[0])) << 10);
  multiply_large();
  limit(resource, RLIM_INFINITY);
  check_large();
}

static void address_space_limit(char **arguments) { short_of(RLIMIT_AS, "VmSize:", arguments); }
static void data_limit(char **arguments) { short_of(RLIMIT_DATA, "VmData:", arguments); }

static void *nothing(void *_ UNUSED) { return NULL; }

static void process_limit(char **_ UNUSED) {
  enum { NOBODY = 65534 };
  pthread_t thread;
  /* The limit does not bind root. */
  if (!geteuid()) REQUIRE(!setuid(NOBODY));
  REQUIRE(!setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}));
  REQUIRE(pthread_create(&thread, NULL, nothing, NULL) != 0);
  real_product(400, 400, 400);
  every_route();
}

/* After a tenth of the rounds, the rest must add less than FLAT KiB. Apart from that, a second thread maps
   its BLOCK of working memory when it first overlaps with the caller: on a busy machine, in any round. */
enum { FLAT = 1024, BLOCK = 6 << 10 };

static void stays_flat(void (*round)(void), int rounds) {
  for (int i = 0; i < rounds / 10; i++) round();
  long resident = status("VmRSS:"), mapped = status("VmSize:"), threads = status("Threads:");
  long allowed = FLAT;
  for (int tenth = 1; tenth < 10; tenth++) {
    long before = status("VmSize:");
    for (int i = 0; i < rounds / 10; i++) round();
    /* A block comes at once. A leak that adds as much in one tenth goes far beyond it in nine. */
    if (status("VmSize:") - before >= BLOCK) allowed = FLAT + BLOCK;
  }
  REQUIRE(status("VmRSS:") - resident < allowed);
  REQUIRE(status("VmSize:") - mapped < allowed);
  REQUIRE(status("Threads:") <= threads + 1);
}

static void repeated_products(char **arguments) {
  prepare_large(atoi(arguments[0]));
  stays_flat(multiply_large, atoi(arguments[1]));
  check_large();
}

static void *one_product(void *_ UNUSED) {
  multiply_large();
  return NULL;
}

static void one_thread(void) { pthread_join(start(one_product, USUAL_STACK), NULL); }

static void ended_threads(char **_ UNUSED) {
  /* glibc's own arenas for threads would blur the count. */
  mallopt(M_ARENA_MAX, 1);
  prepare_large(200);
  stays_flat(one_thread, 600);
  check_large();
}

/* Beyond the compiler's temporary for the result, the product may take half as much as one operand. */
static void working_memory(char **_ UNUSED) {
  enum { SIZE = 2400, MATRIX = 8 * SIZE * SIZE >> 10 };
  prepare_large(SIZE);
  long before = status("VmRSS:");
  multiply_large();
  REQUIRE(status("VmHWM:") - before < MATRIX + MATRIX / 2);
  check_large();
}

static void routes(char **_ UNUSED) { every_route(); }

MAIN(SCENARIO(address_space_limit), SCENARIO(data_limit), SCENARIO(process_limit), SCENARIO(repeated_products),
     SCENARIO(ended_threads), SCENARIO(working_memory), SCENARIO(routes))
