/* Prints the CPUs of the main thread, then those of each of fmatmul's workers, after an OpenMP region and a large product. */
#include <dirent.h>
#include <sched.h>

#include "products.h"

void square(int n), square_in_region(int n);

static void print_cpus(pid_t thread) {
  cpu_set_t cpus;
  REQUIRE(!sched_getaffinity(thread, sizeof cpus, &cpus));
  printf("%d\n", CPU_COUNT(&cpus));
}

static int is_worker(const char *thread) {
  char path[300], name[32] = "";
  snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread);
  FILE *file = fopen(path, "r");
  if (!file) return 0;
  int is_named = fgets(name, sizeof name, file) && !strcmp(name, "fmatmul\n");
  fclose(file);
  return is_named;
}

static void print_all(void) {
  square(450);
  print_cpus(0);
  DIR *threads = opendir("/proc/self/task");
  for (struct dirent *thread; (thread = readdir(threads));)
    if (is_worker(thread->d_name)) print_cpus(atoi(thread->d_name));
}

static void after_region(char **_ UNUSED) {
  square_in_region(8);
  print_all();
}

static void before_any_region(char **_ UNUSED) { print_all(); }

/* The program binds itself to its present CPU, when the workers are there already. */
static void after_binding_itself(char **_ UNUSED) {
  cpu_set_t one;
  square(450);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(!sched_setaffinity(0, sizeof one, &one));
  print_all();
}

MAIN(SCENARIO(after_region), SCENARIO(before_any_region), SCENARIO(after_binding_itself))
