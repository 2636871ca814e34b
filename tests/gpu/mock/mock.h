// What the mock cuBLAS needs from the mock driver.
#include <stddef.h>
#include <stdint.h>

typedef struct Stream Stream;

// Aborts with a message unless `holds`.
void mock_require(int holds, const char *rule);
// Begins every call: checks that it is allowed now, and gives the status to fail it with, or 0.
int mock_enter(const char *call, int needs_context);
// Counts resources, so that the report shows leaks.
void mock_count(int change);
// The host memory behind a range of device memory, which must lie in one allocation.
void *mock_device_range(uint64_t address, size_t bytes);
// Queues `run(data)`, and frees `data` afterwards.
void mock_enqueue(Stream *stream, void (*run)(void *), void *data);
// Lets this stream upload from memory that is not pinned, as lists of addresses are.
void mock_mark_compute(Stream *stream);
// Behaves as NVIDIA's libraries may: takes much stack, raises flags, and tears down at exit.
void mock_initialise_lazily(void);

#define ENTER(needs_context) \
  do { \
    int status = mock_enter(__func__, needs_context); \
    if (status) return status; \
  } while (0)
