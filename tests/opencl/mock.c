// An OpenCL loader with made-up devices, for faults that no real one shows on request. It multiplies
// only real(8), runs its queues as late and as far out of step as events allow, and aborts when a rule
// of the API is broken.
//
//   MOCK_DEVICES   as in "Fast,memory=64;Slow,cpu": a name and some of the words in `read_devices`
//   MOCK_DRIVER    the driver's version
//   MOCK_FREE      MiB that buffers may take
//   MOCK_FAIL      NAME, or NAME:N, fails a function from its Nth call on; N fails only the Nth of all calls
//   MOCK_LOSE      the number of the command from which all fail, which only their events tell
//   MOCK_DISK      "limited" sets `ulimit -f`; with this library preloaded, "full" refuses the cache's writes
//   MOCK_REPORT    a file for the figures, as JSON
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REQUIRE(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "mock: line %d: %s\n", __LINE__, #condition), abort()))
#define NEW(type, ...) memcpy(malloc(sizeof(struct type)), &(struct type){__VA_ARGS__}, sizeof(struct type))
#define MIB(count) ((size_t)(count) << 20)

enum { MOST_DEVICES = 16, QUEUES = 3, MOST_WAITS = 16, ARGUMENTS = 23 };

struct _cl_device_id {
  const char *name;
  bool is_cpu, is_old, lacks_double, flushes, is_integrated;
  size_t memory, buffer, group;
};
struct _cl_mem {
  char *data;
  size_t bytes;
  bool is_pinned;
};
struct _cl_program {
  char binary[512];
  bool is_source;
};
struct _cl_kernel {
  int tile_m, tile_n;
  union { cl_mem buffer; long wide; int narrow; double factor[2]; } arguments[ARGUMENTS];
};
// Also its command: a copy of `bytes`, or `groups` of a kernel, or neither.
struct _cl_event {
  cl_int status;
  cl_event next, waits[MOST_WAITS];
  bool is_flushed, is_released;
  void *to;
  const void *from;
  size_t bytes, groups;
  struct _cl_kernel kernel;
};
struct _cl_command_queue {
  cl_event first, last;
};

static struct _cl_device_id devices[MOST_DEVICES];
static struct _cl_command_queue queues[QUEUES];
static cl_device_id device;
static int device_count, queue_count, process;
static size_t calls, commands, compilations, objects, events, most_events, used[2], most_used[2];

static const char *setting(const char *name, const char *otherwise) {
  return getenv(name) ? getenv(name) : otherwise;
}

__attribute__((constructor)) static void read_devices(void) {
  char *rest = strdup(setting("MOCK_DEVICES", "Mock")), *entry, *word;
  process = getpid();
  if (!strcmp(setting("MOCK_DISK", ""), "limited")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
  while ((entry = strsep(&rest, ";")) && strcmp(entry, "none")) {
    cl_device_id d = &devices[device_count++];
    *d = (struct _cl_device_id){strsep(&entry, ","), .memory = 4096, .buffer = 1024, .group = 256};
    while ((word = strsep(&entry, ","))) {
      d->is_cpu |= !strcmp(word, "cpu");
      d->is_old |= !strcmp(word, "old");
      d->lacks_double |= !strcmp(word, "single");
      d->flushes |= !strcmp(word, "flushes");
      d->is_integrated |= !strcmp(word, "integrated");
      sscanf(word, "memory=%zu", &d->memory);
      sscanf(word, "buffer=%zu", &d->buffer);
      sscanf(word, "group=%zu", &d->group);
    }
  }
}

__attribute__((destructor)) static void report(void) {
  FILE *file = getpid() == process && getenv("MOCK_REPORT") ? fopen(getenv("MOCK_REPORT"), "w") : NULL;
  if (!file) return;
  fprintf(file, "{\"calls\": %zu, \"commands\": %zu, \"compilations\": %zu, \"objects\": %zu, \"events\": %zu, "
          "\"device\": %zu, \"pinned\": %zu, \"chosen\": %td}", calls, commands, compilations, objects + events,
          most_events, most_used[0], most_used[1], device ? device - devices : MOST_DEVICES);
  fclose(file);
}

ssize_t write(int file, const void *from, size_t bytes) {
  const bool is_full = !strcmp(setting("MOCK_DISK", ""), "full") && memmem(from, bytes, "TILE_M", 6);
  return is_full ? (errno = ENOSPC, -1) : syscall(SYS_write, file, from, bytes);
}

static bool is_wanted(const char *function) {
  static size_t count;
  char name[64] = "";
  size_t from = 1;
  sscanf(setting("MOCK_FAIL", ""), "%63[^:]:%zu", name, &from);
  REQUIRE(getpid() == process);
  return !strcmp(name, function) && ++count >= from;
}

static bool fails(const char *function) {
  return is_wanted(function) | (++calls == strtoul(setting("MOCK_FAIL", ""), NULL, 10));
}

#define MAY_FAIL if (fails(__func__)) return CL_OUT_OF_RESOURCES
#define MAY_NOT_MAKE(failure) if ((*status = fails(__func__) ? failure : CL_SUCCESS)) return NULL
#define ANSWER(type, ...) return answer(room, to, size, (type[]){__VA_ARGS__}, sizeof (type[]){__VA_ARGS__})
#define ANSWER_TEXT(text) return answer(room, to, size, text, strlen(text) + 1)

static cl_int answer(size_t room, void *to, size_t *size, const void *value, size_t bytes) {
  if (size) *size = bytes;
  if (to) REQUIRE(room == bytes), memcpy(to, value, bytes);
  return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint, cl_platform_id *platforms, cl_uint *count) {
  if (!device_count) return CL_PLATFORM_NOT_FOUND_KHR;
  if (platforms) *platforms = (cl_platform_id)devices;
  if (count) *count = 1;
  return CL_SUCCESS;
}

cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint room, cl_device_id *ids, cl_uint *count) {
  for (cl_uint i = 0; i < room; i++) ids[i] = &devices[i];
  if (count) *count = device_count;
  return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t room, void *to, size_t *size) {
  ANSWER_TEXT("Pretence");
}

cl_int clGetDeviceInfo(cl_device_id d, cl_device_info what, size_t room, void *to, size_t *size) {
  const cl_ulong ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
  switch (what) {
  case CL_DEVICE_NAME: ANSWER_TEXT(d->name);
  case CL_DEVICE_VENDOR: ANSWER_TEXT("Nobody");
  case CL_DRIVER_VERSION: ANSWER_TEXT(setting("MOCK_DRIVER", "1.0"));
  case CL_DEVICE_VERSION: ANSWER_TEXT(d->is_old ? "OpenCL 1.1" : "OpenCL 1.2");
  case CL_DEVICE_AVAILABLE: case CL_DEVICE_COMPILER_AVAILABLE: case CL_DEVICE_ENDIAN_LITTLE: ANSWER(cl_bool, true);
  case CL_DEVICE_HOST_UNIFIED_MEMORY: ANSWER(cl_bool, d->is_integrated);
  case CL_DEVICE_TYPE: ANSWER(cl_device_type, d->is_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU);
  case CL_DEVICE_VENDOR_ID: ANSWER(cl_uint, 0x1002);
  case CL_DEVICE_MAX_COMPUTE_UNITS: ANSWER(cl_uint, 300);
  case CL_DEVICE_MAX_CLOCK_FREQUENCY: ANSWER(cl_uint, 2000);
  case CL_DEVICE_SINGLE_FP_CONFIG: ANSWER(cl_ulong, ieee | (d->flushes ? 0 : CL_FP_DENORM));
  case CL_DEVICE_DOUBLE_FP_CONFIG: ANSWER(cl_ulong, d->lacks_double ? 0 : ieee | CL_FP_DENORM);
  case CL_DEVICE_GLOBAL_MEM_SIZE: ANSWER(cl_ulong, MIB(d->memory));
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE: ANSWER(cl_ulong, MIB(d->buffer));
  case CL_DEVICE_LOCAL_MEM_SIZE: ANSWER(cl_ulong, 32 << 10);
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: ANSWER(size_t, d->group);
  case CL_DEVICE_MAX_WORK_ITEM_SIZES: ANSWER(size_t, d->group, d->group, d->group);
  default: return CL_INVALID_VALUE;
  }
}

cl_context clCreateContext(const cl_context_properties *, cl_uint, const cl_device_id *ids,
                           void (*)(const char *, const void *, size_t, void *), void *, cl_int *status) {
  MAY_NOT_MAKE(CL_DEVICE_NOT_AVAILABLE);
  return objects++, (cl_context)(device = *ids);
}

cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties, cl_int *status) {
  MAY_NOT_MAKE(CL_OUT_OF_HOST_MEMORY);
  return objects++, &queues[queue_count++ % QUEUES];
}

cl_mem clCreateBuffer(cl_context, cl_mem_flags flags, size_t bytes, void *contents, cl_int *status) {
  MAY_NOT_MAKE(CL_OUT_OF_HOST_MEMORY);
  REQUIRE(bytes > 0 && !contents);
  if (bytes > MIB(device->buffer)) return *status = CL_INVALID_BUFFER_SIZE, NULL;
  return objects++, NEW(_cl_mem, .bytes = bytes, .is_pinned = flags & CL_MEM_ALLOC_HOST_PTR);
}

// As with real drivers, a buffer takes its memory when it is first used. It starts as NaNs.
static char *reach(cl_mem buffer, size_t offset, size_t bytes) {
  const bool kind = buffer->is_pinned;
  REQUIRE(offset + bytes <= buffer->bytes);
  if (!buffer->data) {
    if (!kind && used[kind] + buffer->bytes > MIB(atoi(setting("MOCK_FREE", "4096")))) return NULL;
    buffer->data = memset(malloc(buffer->bytes), -1, buffer->bytes);
    if ((used[kind] += buffer->bytes) > most_used[kind]) most_used[kind] = used[kind];
  }
  return buffer->data + offset;
}

cl_program clCreateProgramWithSource(cl_context, cl_uint, const char **, const size_t *, cl_int *status) {
  MAY_NOT_MAKE(CL_OUT_OF_HOST_MEMORY);
  return objects++, NEW(_cl_program, .is_source = true);
}

cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id *, const size_t *bytes,
                                     const unsigned char **binary, cl_int *, cl_int *status) {
  MAY_NOT_MAKE(CL_INVALID_BINARY);
  cl_program program = NEW(_cl_program, .is_source = false);
  REQUIRE(*bytes == sizeof program->binary);
  return objects++, memcpy(program->binary, *binary, *bytes);
}

cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id *, const char *options,
                      void (*)(cl_program, void *), void *) {
  char binary[sizeof program->binary] = "";
  if (fails(__func__)) return CL_BUILD_PROGRAM_FAILURE;
  // Every option that relaxes the arithmetic starts like this one.
  REQUIRE(strstr(options, "-cl-std=") == options && !strstr(options + 1, "-cl-"));
  snprintf(binary, sizeof binary, "%s %s %s", device->name, setting("MOCK_DRIVER", ""), options);
  if (program->is_source) compilations++, memcpy(program->binary, binary, sizeof binary);
  REQUIRE(!memcmp(program->binary, binary, sizeof binary));
  return CL_SUCCESS;
}

cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, size_t room, void *to, size_t *size) {
  ANSWER_TEXT("note: starting\ngemm.cl:1: error: out of ink\n");
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t room, void *to, size_t *size) {
  MAY_FAIL;
  if (what == CL_PROGRAM_BINARY_SIZES) ANSWER(size_t, sizeof program->binary);
  memcpy(*(void **)to, program->binary, sizeof program->binary);
  return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *, cl_int *status) {
  MAY_NOT_MAKE(CL_OUT_OF_RESOURCES);
  cl_kernel kernel = NEW(_cl_kernel, .tile_m = 0);
  const char *options = strstr(program->binary, "-DKIND=8 -DIS_COMPLEX=0");
  REQUIRE(options && sscanf(options, "%*s %*s -DTILE_M=%d -DTILE_N=%d", &kernel->tile_m, &kernel->tile_n) == 2);
  return objects++, kernel;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t bytes, const void *value) {
  if (index == 0) MAY_FAIL;
  REQUIRE(index < ARGUMENTS);
  memcpy(&kernel->arguments[index], value, bytes);
  return CL_SUCCESS;
}

// An element of the matrix whose block, start, spacing and leading dimension are the arguments from `first`.
static double *element(cl_kernel kernel, int first, size_t member, size_t row, size_t col) {
  const typeof(*kernel->arguments) *of = kernel->arguments + first;
  const size_t index = of[1].wide + member * of[2].wide + col * of[3].narrow + row;
  return (double *)reach(of[0].buffer, index * sizeof(double), sizeof(double));
}

static void run_group(cl_kernel kernel, size_t group) {
  enum { C = 0, A = 4, A_FORM = 9, B = 10, B_FORM = 15, M, K, N, ALPHA, BETA, FIRST_MEMBER, FIRST_TILE };
  const typeof(*kernel->arguments) *given = kernel->arguments;
  const int m = given[M].narrow, n = given[N].narrow, tall = kernel->tile_m, wide = kernel->tile_n;
  const int down = (m - 1) / tall + 1, across = (n - 1) / wide + 1, tile = given[FIRST_TILE].narrow + group;
  const int member = given[FIRST_MEMBER].narrow + tile / down / across;
  const int top = tile % down * tall, left = tile / down % across * wide;
  const int k = given[K].narrow, rows = m - top < tall ? m - top : tall;
  const size_t a_down = given[A_FORM].narrow ? given[A + 3].narrow : 1;
  const size_t a_on = given[A_FORM].narrow ? 1 : given[A + 3].narrow, b_on = given[B_FORM].narrow ? 1 : given[B + 3].narrow;
  const double *a = given[A_FORM].narrow ? element(kernel, A, member, 0, top) : element(kernel, A, member, top, 0);
  for (int j = left; j < n && j < left + wide; j++) {
    const double *b = given[B_FORM].narrow ? element(kernel, B, member, 0, j) : element(kernel, B, member, j, 0);
    double sums[256] = {0}, *c = element(kernel, C, member, top, j), beta = *given[BETA].factor;
    for (int l = 0; l < k; l++)
      for (int i = 0; i < rows; i++) sums[i] += a[i * a_down + l * a_on] * b[l * b_on];
    for (int i = 0; i < rows; i++) c[i] = *given[ALPHA].factor * sums[i] + (beta ? beta * c[i] : 0);
  }
}

// Ends the first command of a queue, and before it only what it waits for.
static void advance(cl_command_queue queue) {
  static size_t ended;
  const size_t lost_from = atoi(setting("MOCK_LOSE", "0"));
  cl_event command = queue->first;
  for (cl_event *wait = command->waits; *wait; wait++)
    for (cl_command_queue other = queues; other < queues + QUEUES; other++)
      for (cl_event queued = other->first; queued; queued = queued->next)
        if (queued == *wait) {
          REQUIRE(queued->is_flushed);
          while (queued->status > CL_COMPLETE) advance(other);
          break;
        }
  queue->first = command->next;
  command->status = lost_from && ++ended >= lost_from ? CL_DEVICE_NOT_AVAILABLE : CL_COMPLETE;
  if (command->status != CL_COMPLETE) return;
  if (command->bytes) memcpy(command->to, command->from, command->bytes);
  for (size_t group = 0; group < command->groups; group++) run_group(&command->kernel, group);
}

cl_int clFinish(cl_command_queue queue) {
  while (queue->first) advance(queue);
  MAY_FAIL;
  return CL_SUCCESS;
}

cl_int clFlush(cl_command_queue queue) {
  for (cl_event queued = queue->first; queued; queued = queued->next) queued->is_flushed = true;
  MAY_FAIL;
  return CL_SUCCESS;
}

// Now and then, one of the queues moves on.
cl_int clGetEventInfo(cl_event event, cl_event_info, size_t room, void *to, size_t *size) {
  static unsigned seed;
  const int turn = rand_r(&seed) % (4 * QUEUES);
  REQUIRE(!event->is_released);
  if (turn < QUEUES && queues[turn].first && queues[turn].first->is_flushed) advance(&queues[turn]);
  if (is_wanted(__func__)) return CL_OUT_OF_RESOURCES;
  ANSWER(cl_int, event->status);
}

static cl_int enqueue(cl_command_queue queue, cl_event command, cl_uint waits, const cl_event *list, cl_event *event) {
  REQUIRE(waits < MOST_WAITS && !waits == !list);
  for (cl_uint i = 0; i < waits; i++) REQUIRE(!list[i]->is_released), command->waits[i] = list[i];
  command->status = CL_QUEUED;
  *(queue->first ? &queue->last->next : &queue->first) = command;
  queue->last = command;
  commands++;
  if (event && (*event = command, ++events > most_events)) most_events = events;
  // A command without an event is one that blocks.
  while (!event && queue->first) advance(queue);
  return command->status < 0 ? command->status : CL_SUCCESS;
}

static cl_int copy(cl_command_queue queue, void *to, const void *from, size_t bytes, cl_uint waits,
                   const cl_event *list, cl_event *event) {
  if (!to || !from) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return enqueue(queue, NEW(_cl_event, .to = to, .from = from, .bytes = bytes), waits, list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t bytes,
                            const void *from, cl_uint waits, const cl_event *list, cl_event *event) {
  MAY_FAIL;
  REQUIRE(blocks == !event);
  return copy(queue, reach(buffer, offset, bytes), from, bytes, waits, list, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset, size_t bytes, void *to,
                           cl_uint waits, const cl_event *list, cl_event *event) {
  MAY_FAIL;
  return copy(queue, to, reach(buffer, offset, bytes), bytes, waits, list, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t bytes, cl_uint waits, const cl_event *list, cl_event *event) {
  MAY_FAIL;
  return copy(queue, reach(to, to_offset, bytes), reach(from, from_offset, bytes), bytes, waits, list, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t *, const size_t *items,
                              const size_t *group, cl_uint waits, const cl_event *list, cl_event *event) {
  MAY_FAIL;
  REQUIRE(*group <= device->group && *items % *group == 0);
  return enqueue(queue, NEW(_cl_event, .kernel = *kernel, .groups = *items / *group), waits, list, event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event *list, cl_event *event) {
  MAY_FAIL;
  return enqueue(queue, NEW(_cl_event, .bytes = 0), waits, list, event);
}

void *clEnqueueMapBuffer(cl_command_queue, cl_mem buffer, cl_bool, cl_map_flags, size_t offset, size_t bytes,
                         cl_uint, const cl_event *, cl_event *, cl_int *status) {
  MAY_NOT_MAKE(CL_MAP_FAILURE);
  return reach(buffer, offset, bytes);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue, cl_mem buffer, void *start, cl_uint, const cl_event *, cl_event *) {
  MAY_FAIL;
  REQUIRE(start == buffer->data);
  return CL_SUCCESS;
}

cl_int clReleaseMemObject(cl_mem buffer) {
  for (int i = 0; buffer->is_pinned && i < QUEUES; i++) REQUIRE(!queues[i].first);
  if (buffer->data) used[buffer->is_pinned] -= buffer->bytes;
  return objects--, CL_SUCCESS;
}

cl_int clReleaseEvent(cl_event event) {
  REQUIRE(!event->is_released);
  event->is_released = true;
  return events--, CL_SUCCESS;
}

cl_int clReleaseContext(cl_context) { return objects--, CL_SUCCESS; }
cl_int clReleaseCommandQueue(cl_command_queue) { return objects--, CL_SUCCESS; }
cl_int clReleaseProgram(cl_program) { return objects--, CL_SUCCESS; }
cl_int clReleaseKernel(cl_kernel) { return objects--, CL_SUCCESS; }
