// A stand-in for libcuda.so.1 that is stricter than a card. Streams run late and in a random order,
// so a missing wait gives a wrong result, and any breach of the API's rules aborts.
//
//   MOCK_FAIL=CALL:N:STATUS  the Nth call of that name fails, and every later one too with a final +
//   MOCK_FREE=MIB            free device memory
//   MOCK_VERSION=N           the driver's CUDA version, such as 12040
//   MOCK_CARD=volta|gaming   an old card, or one that is slow in double precision
//   MOCK_REPORT=PATH         gets the peaks of memory, and counts, at exit
#include "mock.h"
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, NOT_READY = 600, DESTROYED = 709, LAUNCH_FAILED = 719 };
enum { MOST_RANGES = 512 };
// Device addresses have this bit, so the host cannot follow them.
#define DEVICE_BIT (UINT64_C(1) << 62)

typedef struct Task {
  struct Task *next;
  void (*run)(void *);
  void *data;
  struct Event { Stream *stream; long position; } after;
} Task;
typedef struct Event Event;
struct Stream { Task *first, *last; long queued, done; int computes; };
typedef struct { char *start; size_t bytes; } Range;
typedef struct { Range ranges[MOST_RANGES]; size_t bytes, peak; } Memory;
typedef struct { void *to; const void *from; size_t bytes; } Copy;

static Stream streams[64];
static int stream_count, resources, references, is_active, has_exited, owner;
static uint64_t context_id;
static size_t uploaded, downloaded, allocations, waits, strided_calls, listed_calls, failures;
static Memory device, pinned;
static char primary;
static __thread void *contexts[8];
static __thread int depth, capture_mode;

static int is_set(const char *name, const char *value) {
  return getenv(name) && !strcmp(getenv(name), value);
}

static size_t number(const char *name, size_t otherwise) {
  return getenv(name) ? strtoul(getenv(name), NULL, 10) : otherwise;
}

void mock_require(int holds, const char *rule) {
  if (holds) return;
  fprintf(stderr, "mock CUDA: broken rule: %s\n", rule);
  abort();
}

int mock_enter(const char *call, int needs_context) {
  static int calls;
  mock_require(!has_exited, "no call after the exit handlers");
  mock_require(!owner || owner == getpid(), "no call in a forked child");
  mock_require(!needs_context || (depth && is_active), "a live context is current");
  strided_calls += !strcmp(call, "cublasGemmStridedBatchedEx");
  listed_calls += !strcmp(call, "cublasGemmBatchedEx");
  char name[64], lasting = 0;
  int nth, status;
  const char *plan = getenv("MOCK_FAIL");
  if (!plan || sscanf(plan, "%63[^:]:%d:%d%c", name, &nth, &status, &lasting) < 3) return 0;
  if (strcmp(name, call)) return 0;
  return ++calls == nth || (lasting && calls > nth) ? (failures++, status) : 0;
}

void mock_count(int change) { resources += change; }

static void tear_down(void) { has_exited = 1; }

void mock_initialise_lazily(void) {
  volatile char frame[256 << 10];
  for (size_t i = sizeof frame; i > 0; i -= 1024) frame[i - 1] = 0;
  feraiseexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
  atexit(tear_down);
}

__attribute__((destructor)) static void report(void) {
  FILE *file = getenv("MOCK_REPORT") ? fopen(getenv("MOCK_REPORT"), "w") : NULL;
  if (!file) return;
  fprintf(file, "{\"device\": %zu, \"pinned\": %zu, \"uploaded\": %zu, ", device.peak, pinned.peak, uploaded);
  fprintf(file, "\"downloaded\": %zu, \"allocations\": %zu, \"waits\": %zu, ", downloaded, allocations, waits);
  fprintf(file, "\"strided\": %zu, \"listed\": %zu, \"failures\": %zu, ", strided_calls, listed_calls, failures);
  fprintf(file, "\"resources\": %d, \"references\": %d, \"initialised\": %d}\n", resources, references, owner != 0);
  fclose(file);
}

// Streams

static int has_passed(Event event) { return !event.stream || event.stream->done >= event.position; }

void mock_enqueue(Stream *stream, void (*run)(void *), void *data) {
  mock_require(stream != NULL, "the default stream belongs to the program");
  Task *task = calloc(1, sizeof *task);
  task->run = run, task->data = data;
  *(stream->first ? &stream->last->next : &stream->first) = task;
  stream->last = task;
  stream->queued++;
}

void mock_mark_compute(Stream *stream) { stream->computes = 1; }

// Runs one task, if the chosen stream can. One stream at a time is starved for a long while.
static void advance(void) {
  static unsigned seed = 1, starved;
  if (rand_r(&seed) % 4096 == 0) starved++;
  unsigned index = rand_r(&seed) % stream_count;
  Stream *stream = &streams[index];
  Task *task = stream->first;
  if (index == starved % stream_count || !task || !has_passed(task->after)) return;
  if (task->run) task->run(task->data);
  stream->first = task->next;
  stream->done++;
  free(task->data);
  free(task);
}

static void require_idle(void) {
  for (int i = 0; i < stream_count; i++) mock_require(!streams[i].first, "nothing is freed under queued work");
}

int cuStreamCreate(Stream **stream, unsigned flags) {
  ENTER(1);
  mock_require(flags == 1, "streams do not block the program's default stream");
  *stream = &streams[stream_count++];
  return resources++, 0;
}

int cuStreamDestroy_v2(Stream *stream) {
  ENTER(1);
  mock_require(!stream->first, "a stream is idle when destroyed");
  return resources--, 0;
}

// Even when it fails, the work is over: a real error ends it.
int cuStreamSynchronize(Stream *stream) {
  waits++;
  while (stream->first) advance();
  return mock_enter(__func__, 1);
}

int cuStreamWaitEvent(Stream *stream, Event *event, unsigned flags) {
  ENTER(1);
  mock_require(flags == 0, "a plain wait");
  mock_enqueue(stream, NULL, NULL);
  stream->last->after = *event;
  return 0;
}

int cuEventCreate(Event **event, unsigned flags) {
  ENTER(1);
  mock_require(flags == 2, "events take no times");
  *event = calloc(1, sizeof **event);
  return resources++, 0;
}

int cuEventDestroy_v2(Event *event) {
  ENTER(1);
  free(event);
  return resources--, 0;
}

int cuEventRecord(Event *event, Stream *stream) {
  ENTER(1);
  *event = (Event){stream, stream->queued};
  return 0;
}

int cuEventQuery(Event *event) {
  ENTER(1);
  mock_require(capture_mode == 2, "polling must not spoil a graph capture");
  for (int i = 0; i < 4; i++) advance();
  return has_passed(*event) ? 0 : NOT_READY;
}

// Memory

static Range *holding(Memory *memory, const char *start, size_t bytes) {
  for (Range *range = memory->ranges; range < memory->ranges + MOST_RANGES; range++)
    if (start >= range->start && start + bytes <= range->start + range->bytes) return range;
  mock_require(0, memory == &device ? "device memory is allocated" : "host memory is pinned");
  return NULL;
}

static void add(Memory *memory, char *start, size_t bytes) {
  *holding(memory, NULL, 0) = (Range){start, bytes};
  memory->bytes += bytes;
  if (memory->bytes > memory->peak) memory->peak = memory->bytes;
  resources++;
}

static void take_out(Memory *memory, char *start) {
  Range *range = holding(memory, start, 1);
  require_idle();
  memory->bytes -= range->bytes;
  *range = (Range){0};
  resources--;
}

void *mock_device_range(uint64_t address, size_t bytes) {
  char *start = (char *)(address ^ DEVICE_BIT);
  return holding(&device, start, bytes), start;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total) {
  ENTER(1);
  *total = (size_t)80 << 30;
  *free_bytes = (number("MOCK_FREE", 80 << 10) << 20) - device.bytes;
  return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  ENTER(1);
  size_t free_bytes, total;
  if (cuMemGetInfo_v2(&free_bytes, &total) || bytes > free_bytes) return OUT_OF_MEMORY;
  char *start = memset(aligned_alloc(256, bytes + 255 & ~255), 0xff, bytes);
  add(&device, start, bytes);
  allocations++;
  *address = (uint64_t)start | DEVICE_BIT;
  return 0;
}

int cuMemFree_v2(uint64_t address) {
  ENTER(1);
  void *start = mock_device_range(address, 1);
  take_out(&device, start);
  free(start);
  return 0;
}

int cuMemHostRegister_v2(char *start, size_t bytes, unsigned flags) {
  ENTER(1);
  mock_require(flags == 0, "plain pinning");
  return add(&pinned, start, bytes), 0;
}

int cuMemHostUnregister(char *start) {
  ENTER(1);
  return take_out(&pinned, start), 0;
}

static void run_copy(void *data) {
  Copy *copy = data;
  memcpy(copy->to, copy->from, copy->bytes);
}

static int enqueue_copy(Stream *stream, const char *host, Copy copy) {
  holding(&pinned, host, copy.bytes);
  mock_enqueue(stream, run_copy, memcpy(malloc(sizeof copy), &copy, sizeof copy));
  return 0;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const char *from, size_t bytes, Stream *stream) {
  ENTER(1);
  uploaded += bytes;
  if (stream->computes) {
    Copy *staged = malloc(sizeof *staged + bytes);
    *staged = (Copy){mock_device_range(to, bytes), memcpy(staged + 1, from, bytes), bytes};
    return mock_enqueue(stream, run_copy, staged), 0;
  }
  return enqueue_copy(stream, from, (Copy){mock_device_range(to, bytes), from, bytes});
}

int cuMemcpyDtoHAsync_v2(char *to, uint64_t from, size_t bytes, Stream *stream) {
  ENTER(1);
  downloaded += bytes;
  return enqueue_copy(stream, to, (Copy){to, mock_device_range(from, bytes), bytes});
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, Stream *stream) {
  ENTER(1);
  Copy copy = {mock_device_range(to, bytes), mock_device_range(from, bytes), bytes};
  return mock_enqueue(stream, run_copy, memcpy(malloc(sizeof copy), &copy, sizeof copy)), 0;
}

// The device and its contexts

int cuGetErrorName(int status, const char **name) {
  *name = status == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
        : status == NO_DEVICE     ? "CUDA_ERROR_NO_DEVICE"
        : status == NOT_READY     ? "CUDA_ERROR_NOT_READY"
        : status == DESTROYED     ? "CUDA_ERROR_CONTEXT_IS_DESTROYED"
        : status == LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED"
                                  : NULL;
  return *name == NULL;
}

int cuInit(unsigned flags) {
  ENTER(0);
  mock_require(flags == 0, "cuInit takes no flags");
  if (is_set("CUDA_VISIBLE_DEVICES", "")) return NO_DEVICE;
  if (!owner) mock_initialise_lazily();
  return owner = getpid(), 0;
}

int cuDriverGetVersion(int *version) {
  ENTER(0);
  return *version = number("MOCK_VERSION", 13000), 0;
}

int cuDeviceGet(int *found, int ordinal) {
  ENTER(0);
  mock_require(owner && ordinal == 0, "cuInit comes first, and there is one card");
  return *found = 0;
}

int cuDeviceGetName(char *name, int length) {
  ENTER(0);
  return snprintf(name, length, "Mock card"), 0;
}

int cuDeviceTotalMem_v2(size_t *bytes) {
  ENTER(0);
  return *bytes = (size_t)80 << 30, 0;
}

int cuDeviceGetAttribute(int *value, int attribute) {
  ENTER(0);
  int is_gaming = is_set("MOCK_CARD", "gaming");
  int values[88] = {[13] = 1980000, [16] = is_gaming ? 1 : 132, [87] = is_gaming ? 64 : 2};
  values[75] = is_set("MOCK_CARD", "volta") ? 7 : 9;
  return *value = values[attribute], 0;
}

int cuDevicePrimaryCtxRetain(void **context) {
  ENTER(0);
  context_id += !is_active;
  is_active = 1, references++;
  return *context = &primary, 0;
}

int cuDevicePrimaryCtxReset_v2(void) {
  device = (Memory){.peak = device.peak}, pinned = (Memory){.peak = pinned.peak};
  return is_active = resources = 0;
}

int cuDevicePrimaryCtxRelease_v2(void) {
  ENTER(0);
  mock_require(references-- > 0, "a release follows a retain");
  return is_active &= references > 0, 0;
}

int cuCtxGetId(void *context, uint64_t *id) {
  ENTER(0);
  mock_require(context == &primary, "the context is the primary one");
  return *id = context_id, is_active ? 0 : DESTROYED;
}

int cuCtxPushCurrent_v2(void *context) {
  ENTER(0);
  return contexts[++depth] = context, 0;
}

int cuCtxPopCurrent_v2(void **context) {
  mock_require(depth > 0, "a pop follows a push");
  *context = contexts[depth--];
  return mock_enter(__func__, 0);
}

int cuCtxCreate_v2(void **context) { return cuCtxPushCurrent_v2(*context = malloc(1)); }

int cuCtxGetCurrent(void **context) { return *context = contexts[depth], 0; }

int cuThreadExchangeStreamCaptureMode(int *mode) {
  ENTER(0);
  int before = capture_mode;
  capture_mode = *mode;
  return *mode = before, 0;
}
