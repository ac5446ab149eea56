// The device's C library, and what it knows of addresses.
#include "runner.h"

#include <cstdlib>
#include <cstring>

extern "C" {

// A thread's variables are on its stack, near this frame.
bool device_nvvm_isspacep_local(const char *address) {
  return labs(address - static_cast<char *>(__builtin_frame_address(0))) < 1 << 16;
}

void device___assertfail(const char *message) { stop(message); }

// Only one thread runs at a time.
static size_t heap_in_use;

void *device_malloc(size_t size) {
  if (heap_in_use + size > heap_limit)
    return nullptr;
  auto *block = static_cast<size_t *>(malloc(16 + size));
  heap_in_use += *block = size;
  return block + 2;
}

void device_free(size_t *block) {
  if (block)
    heap_in_use -= block[-2], free(block - 2);
}

__attribute__((destructor)) static void expect_empty_heap() {
  if (heap_in_use)
    stop("the device's heap has leaked");
}

// The same by AMD's names. A message comes in parts, of which the last is the text.
bool device_amdgcn_is_private(const char *address) { return device_nvvm_isspacep_local(address); }
void *device_ockl_dm_alloc(size_t size) { return device_malloc(size); }
void device_ockl_dm_dealloc(size_t *block) { device_free(block); }
void device_ockl_fprintf_stderr_begin() {}
void device_ockl_fprintf_append_string_n(long, const char *text, size_t, int is_last) { is_last ? stop(text) : void(); }
}
