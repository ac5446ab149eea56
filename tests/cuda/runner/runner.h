// Runs a CUDA or HIP program on the CPU: its host object as it is, and its device code as it would go to the code
// generator.
#include <cstddef>
#include <cstdint>

struct Extent {
  unsigned x, y, z;
};

struct Launch {
  void (*kernel)(void **);
  void **arguments;
  Extent grid, block;
  size_t shared;
};

struct Place {
  const Launch *launch;
  Extent block, thread;
  unsigned lane;
};

// What the lanes of a warp, or the threads of a block, have brought to a meeting.
struct Meeting {
  uint64_t lanes, values[64];
  unsigned count, votes;
};

enum class Reason { Block, Warp, Exchange, Convergence };

void run(const Launch &launch);
const Place &place();
// Only `Block` and `Warp` order memory. Those who meet must agree on `site`.
const Meeting &meet(Reason reason, uint64_t mask, uint64_t value, const void *site = nullptr);
[[noreturn]] void stop(const char *message);

// While one lives, device memory can be reached.
struct Access {
  Access();
  ~Access();
};

extern size_t heap_limit;
// 32, or 64 once a program has registered code for AMD.
extern unsigned warp_size;
