/* A program that opens libraries built from plugin.f90. Its arguments are a script, of WORD or WORD=OPERAND. */
#include <dlfcn.h>
#include <signal.h>
#include <time.h>

#include "products.h"

/* Present if the executable has products of its own. */
void square(int n) __attribute__((weak));

static const char *path;
static void *library;
static int size = 450;

static void call(const char *name) { ((void (*)(int))dlsym(library, name))(size); }

static void open_library(void) {
  REQUIRE((library = dlopen(path, RTLD_NOW | RTLD_LOCAL)));
}

static void *use(void *_ UNUSED) {
  call("square");
  return NULL;
}

static void reload(int times) {
  for (int i = 0; i < times; i++) open_library(), call("square"), dlclose(library);
}

/* Working memory comes in blocks of 6 MiB, and a second thread may map its own in any cycle. */
static void reload_with_flat_memory(int times) {
  reload(5);
  long resident = status("VmRSS:"), mapped = status("VmSize:");
  reload(times - 5);
  REQUIRE(status("VmRSS:") - resident < 8 << 10 && status("VmSize:") - mapped < 8 << 10);
}

static void in_child(void) {
  int code;
  fflush(stdout);
  pid_t child = fork();
  if (!child) {
    alarm(120);
    call("square");
    _exit(status("Threads:") != 2);
  }
  REQUIRE(waitpid(child, &code, 0) == child && code == 0);
}

static void *use_after_main(void *main_thread) {
  pthread_join((pthread_t)main_thread, NULL);
  return use(NULL);
}

static void say_pass(void) { puts("PASS"); }

static void obey(const char *word, const char *operand) {
  if (!strcmp(word, "size")) size = atoi(operand);
  else if (!strcmp(word, "open")) path = operand, open_library();
  else if (!strcmp(word, "close")) dlclose(library);
  else if (!strcmp(word, "gone")) REQUIRE(!dlopen(operand, RTLD_LAZY | RTLD_NOLOAD));
  else if (!strcmp(word, "call")) call(operand);
  else if (!strcmp(word, "own")) square(size);
  else if (!strcmp(word, "reload")) path = operand, reload_with_flat_memory(60);
  else if (!strcmp(word, "threads")) REQUIRE(status("Threads:") == atoi(operand));
  else if (!strcmp(word, "thread")) pthread_join(start(use, USUAL_STACK), NULL);
  else if (!strcmp(word, "fork")) in_child();
  else if (!strcmp(word, "later")) REQUIRE(!pthread_create(&(pthread_t){0}, NULL, use_after_main, (void *)pthread_self()));
  else if (!strcmp(word, "leave")) pthread_exit(NULL);
  else REQUIRE(!"a known word");
}

int main(int count, char **words) {
  /* Turns a hang into a failure. Our workers block signals, so one that ends the process at once is needed. */
  timer_t timer;
  REQUIRE(!timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer));
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 200}, NULL);
  atexit(say_pass);
  for (int i = 1; i < count; i++) {
    char *operand = strchr(words[i], '=');
    if (operand) *operand++ = 0;
    obey(words[i], operand);
  }
}
