// The first product starts a driver and its compiler. The program's handlers, signal stack, signal mask
// and IEEE state must be as they were, and no new thread may take the program's signals.
#include <dirent.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "FAIL: line %d: %s\n", __LINE__, #condition), _exit(1)))

bool product_is_right(int m, int k, int n, bool adds);

static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

struct state {
  struct { void (*handler)(int); long flags; } actions[NSIG];
  stack_t stack;
  sigset_t mask;
  femode_t modes;
  int flags;
};

static void note(struct state *state) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    state->actions[number].handler = action.sa_handler;
    state->actions[number].flags = action.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESETHAND | SA_NODEFER);
  }
  sigaltstack(NULL, &state->stack);
  sigprocmask(SIG_BLOCK, NULL, &state->mask);
  fegetmode(&state->modes);
  state->flags = fetestexcept(FE_ALL_EXCEPT);
}

static int threads_that_take(int number) {
  DIR *threads = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *thread; (thread = readdir(threads));) {
    char text[512];
    unsigned long blocked;
    snprintf(text, sizeof text, "/proc/self/task/%s/status", thread->d_name);
    FILE *status = *thread->d_name == '.' ? NULL : fopen(text, "r");
    while (status && fgets(text, sizeof text, status))
      if (sscanf(text, "SigBlk: %lx", &blocked) == 1) count += !(blocked >> (number - 1) & 1);
  }
  return count;
}

int main(void) {
  static struct state before, after;
  signal(SIGFPE, recover);
  signal(SIGTERM, recover);
  signal(SIGPIPE, SIG_IGN);
  feraiseexcept(FE_DIVBYZERO);
  note(&before);
  REQUIRE(product_is_right(40, 30, 20, false));
  // This one has more work-items than PoCL's first build of a kernel serves.
  REQUIRE(product_is_right(3000, 2, 3000, true));
  note(&after);
  REQUIRE(!memcmp(before.actions, after.actions, sizeof before.actions));
  REQUIRE(!memcmp(&before.stack, &after.stack, sizeof before.stack));
  REQUIRE(!memcmp(&before.mask, &after.mask, sizeof before.mask));
  REQUIRE(!memcmp(&before.modes, &after.modes, sizeof before.modes) && before.flags == after.flags);
  REQUIRE(threads_that_take(SIGTERM) == 1);
  if (!sigsetjmp(recovery, true)) raise(SIGFPE), REQUIRE(!"the handler ran");
  return puts("PASS") < 0;
}
