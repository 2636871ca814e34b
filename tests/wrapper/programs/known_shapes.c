// Runs each generated statement as the wrapper compiled it and as the plain compiler did, on arrays that touch
// inaccessible pages. `cases.inc` lists them. All values are small and whole, so the results must be equal.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ARRAYS = 4, ROOM = 1 << 18, FLAG_TRIALS = 12 };

typedef void Entry(void *c, void *a, void *b, void *d, const int *m, const int *k, const int *n);

struct array {
  // 'i', 'l' or 'r', and the bytes of a scalar. A complex element is two.
  char class;
  int bytes, scalars;
};

struct run {
  int number;
  Entry *entries[2];
  int m, k, n;
  struct array arrays[ARRAYS];
};

#include "cases.inc"

static char *rooms[2][ARRAYS];

static void put(struct array array, char *start, int i, double value) {
  if (array.class != 'r') {
    __int128 whole = array.class == 'l' ? value > 2 : value;
    memcpy(start + i * array.bytes, &whole, array.bytes);
  } else if (array.bytes == 4) {
    ((float *)start)[i] = value;
  } else {
    ((double *)start)[i] = value;
  }
}

static int agree(struct array array, const char *x, const char *y, int i) {
  if (array.class != 'r')
    return !memcmp(x + i * array.bytes, y + i * array.bytes, array.bytes);
  return array.bytes == 4 ? ((float *)x)[i] == ((float *)y)[i] : ((double *)x)[i] == ((double *)y)[i];
}

static void fail(const struct run *run, const char *what) {
  printf("%s at %dx%dx%d\n", what, run->m, run->k, run->n);
  exit(1);
}

// Trials 0 and 1 compare values. The others have positive numbers, but an infinity in one operand and a zero in
// the other: only a lane that holds no term of the product can then raise a flag that the plain code does not.
static void try(const struct run *run, int trial) {
  char *starts[2][ARRAYS];
  int raised[2];
  for (int side = 0; side < 2; side++) {
    char **at = starts[side];
    srand(run->number * 100 + trial);
    for (int x = 0; x < ARRAYS; x++) {
      struct array array = run->arrays[x];
      at[x] = rooms[side][x] + (trial % 2 ? ROOM - array.bytes * array.scalars : 0);
      for (int i = 0; i < array.scalars; i++)
        put(array, at[x], i, trial < 2 ? rand() % 9 - 4 : rand() % 4 + 1);
      if (trial >= 2 && array.class == 'r' && array.scalars > 0 && (x == 1 || x == 2))
        put(array, at[x], rand() % array.scalars, x == 1 + trial / 2 % 2 ? INFINITY : 0);
    }
    feclearexcept(FE_ALL_EXCEPT);
    run->entries[side](at[0], at[1], at[2], at[3], &run->m, &run->k, &run->n);
    raised[side] = fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
  }
  if (raised[0] & ~raised[1])
    fail(run, "false flag");
  for (int x = 0; x < ARRAYS && trial < 2; x++)
    for (int i = 0; i < run->arrays[x].scalars; i++)
      if (!agree(run->arrays[x], starts[0][x], starts[1][x], i))
        fail(run, x == 0 ? "wrong result" : "changed operand");
}

// The arguments name the statements whose flags are not for the wrapper to answer for.
static int is_listed(int number, int count, char **arguments) {
  for (int i = 1; i < count; i++)
    if (atoi(arguments[i]) == number)
      return 1;
  return 0;
}

int main(int count, char **arguments) {
  for (int i = 0; i < 2 * ARRAYS; i++) {
    char *all = mmap(0, 3 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + ROOM, ROOM, PROT_READ | PROT_WRITE))
      return 2;
    rooms[i / ARRAYS][i % ARRAYS] = all + ROOM;
  }
  setvbuf(stdout, 0, _IONBF, 0);
  for (size_t i = 0; i < sizeof RUNS / sizeof *RUNS; i++) {
    // The last of these names the statement that failed.
    if (i == 0 || RUNS[i].number != RUNS[i - 1].number)
      printf("case %d\n", RUNS[i].number);
    int trials = is_listed(RUNS[i].number, count, arguments) ? 2 : 2 + FLAG_TRIALS;
    for (int trial = 0; trial < trials; trial++)
      try(&RUNS[i], trial);
  }
}
