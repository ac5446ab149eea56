// Stands in for the CUDA runtime. Device memory starts as NaN, faults when the host touches it, and must be freed.
#include "runner.h"

#include <cstring>
#include <dlfcn.h>
#include <map>
#include <string>
#include <sys/mman.h>

size_t heap_limit = 8 << 20;
// Tests read how much a derivative has taken from its pool.
size_t scratch_bytes;

namespace {

const int INVALID_CONFIGURATION = 9, STACK_SIZE = 0, PROCESSORS = 16;

enum Kind { HOST = 1, DEVICE, MANAGED };

struct Allocation {
  size_t size;
  Kind kind;
};

struct Device {
  std::map<char *, Allocation> allocations;
  std::map<const void *, void *> symbols;
  std::map<const void *, size_t> shared_limits;
  Launch configuration;

  ~Device() {
    if (!allocations.empty())
      stop("device memory has leaked");
  }
};

Device &device() {
  static Device the_device;
  return the_device;
}

void protect(int rights) {
  for (auto [start, allocation] : device().allocations)
    if (allocation.kind == DEVICE)
      mprotect(start, allocation.size, rights);
}

int allocate(void **place, size_t size, Kind kind) {
  const Access access;
  *place = size ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : nullptr;
  if (size)
    device().allocations[static_cast<char *>(memset(*place, -1, size))] = {size, kind};
  return 0;
}

std::pair<char *const, Allocation> *allocation_of(const void *address) {
  for (auto &entry : device().allocations)
    if (entry.first <= address && address < entry.first + entry.second.size)
      return &entry;
  return nullptr;
}

int address_range(char **start, size_t *size, char *address) {
  const auto *found = allocation_of(address);
  if (found)
    *start = found->first, *size = found->second.size;
  return !found;
}

// The kernels that the runtime loads as PTX.
template <class Real> void fold(void **arguments) {
  Real *to = *static_cast<Real **>(arguments[0]), *from = *static_cast<Real **>(arguments[1]);
  if (!allocation_of(to) || !allocation_of(from))
    stop("a kernel is given the host's memory");
  for (size_t index = 0; index < *static_cast<size_t *>(arguments[2]); index++)
    from[index] += to[index], to[index] = 0;
}

int load_library(const char **library, const char *code) { return *library = code, 0; }

int find_kernel(void (**kernel)(void **), const char *library, const char *name) {
  return *kernel = strcmp(name, "fold_float") ? fold<double> : fold<float>, !strstr(library, name);
}

int launch_loaded(void (*kernel)(void **), int, int, int, int, int, int, int, void *, void **arguments) {
  const Access access;
  return kernel(arguments), 0;
}

void bind(const void *on_host, const char *prefix, const char *name) {
  device().symbols[on_host] = dlsym(RTLD_DEFAULT, (std::string(prefix) + name).c_str());
}

void *symbol(const void *on_host) {
  return device().symbols[on_host] ?: (stop("the device has no such kernel or variable"), nullptr);
}

} // namespace

Access::Access() { protect(PROT_READ | PROT_WRITE); }
Access::~Access() { protect(PROT_NONE); }

extern "C" {

void **__cudaRegisterFatBinary(void *) { return device(), nullptr; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
void __cudaRegisterFunction(void **, const void *stub, const char *name) { bind(stub, "entry_", name); }
void __cudaRegisterVar(void **, const void *variable, const char *name) { bind(variable, "device_", name); }

int __cudaPushCallConfiguration(Extent grid, Extent block, size_t shared, void *) {
  return device().configuration = {nullptr, nullptr, grid, block, shared}, 0;
}

int __cudaPopCallConfiguration(Extent *grid, Extent *block, size_t *shared, void **stream) {
  const Launch &launch = device().configuration;
  return *grid = launch.grid, *block = launch.block, *shared = launch.shared, *stream = nullptr, 0;
}

int cudaLaunchKernel(const void *stub, Extent grid, Extent block, void **arguments, size_t shared, void *) {
  const Access access;
  if (!(grid.x * grid.y * grid.z * block.x * block.y * block.z))
    return INVALID_CONFIGURATION;
  if (shared > std::max<size_t>(48 << 10, device().shared_limits[stub]))
    stop("a launch has more dynamic shared memory than it has asked for");
  return run({reinterpret_cast<void (*)(void **)>(symbol(stub)), arguments, grid, block, shared}), 0;
}

int cudaMalloc(void **place, size_t size) { return allocate(place, size, DEVICE); }
int cudaMallocManaged(void **place, size_t size, unsigned) { return allocate(place, size, MANAGED); }
int cudaMallocHost(void **place, size_t size) { return allocate(place, size, HOST); }
int cudaHostAlloc(void **place, size_t size, unsigned) { return cudaMallocHost(place, size); }

int cudaFree(void *start) {
  const auto *found = allocation_of(start);
  if (start && (!found || found->first != start))
    stop("cudaFree is given what is no allocation");
  if (start)
    munmap(start, found->second.size), device().allocations.erase(found->first);
  return 0;
}

int cudaFreeHost(void *start) { return cudaFree(start); }

int cudaMemcpy(void *to, const void *from, size_t size, int) {
  const Access access;
  return memcpy(to, from, size), 0;
}

int cudaMemset(void *to, int byte, size_t size) {
  const Access access;
  return memset(to, byte, size), 0;
}

int cudaMemcpyAsync(void *to, const void *from, size_t size, int, void *) { return cudaMemcpy(to, from, size, 0); }

int cudaMemcpyToSymbol(const void *to, const void *from, size_t size, size_t offset, int) {
  return cudaMemcpy(static_cast<char *>(symbol(to)) + offset, from, size, 0);
}

int cudaPointerGetAttributes(int *kind, const void *address) {
  const auto *found = allocation_of(address);
  return *kind = found ? found->second.kind : 0, 0;
}

int cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long, int *) {
#define IF_NAMED(text, address) !strcmp(name, text) ? reinterpret_cast<void *>(address)
  *function = IF_NAMED("cuMemGetAddressRange", address_range)
      : IF_NAMED("cuLibraryLoadData", load_library)
      : IF_NAMED("cuLibraryGetKernel", find_kernel) : IF_NAMED("cuLaunchKernel", launch_loaded) : nullptr;
  return 0;
}

int cudaGetDevice(int *number) { return *number = 0; }
int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
int cudaMemGetInfo(size_t *unused, size_t *total) { return *unused = *total = 1 << 30, 0; }
int cudaMemPoolCreate(void **pool) { return *pool = &device(), 0; }
int cudaFreeAsync(void *start) { return cudaFree(start); }
int cudaMallocFromPoolAsync(void **place, size_t size) { return scratch_bytes += size, cudaMalloc(place, size); }

// CUB plans with the number of processors, the largest grid and the blocks that fit a processor.
int cudaDeviceGetAttribute(int *value, int attribute) { return *value = attribute == PROCESSORS ? 1 : 1 << 16, 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *count) { return *count = 1, 0; }

int cudaDeviceGetLimit(size_t *bytes, int) { return *bytes = 1 << 10, 0; }
int cudaDeviceSetLimit(int limit, size_t bytes) { return heap_limit = limit == STACK_SIZE ? heap_limit : bytes, 0; }
int cudaFuncSetAttribute(const void *kernel, int, int bytes) { return device().shared_limits[kernel] = bytes, 0; }

// Each kernel is said to take all the registers that it can, and to be for sm_90.
int cudaFuncGetAttributes(int *attributes, const void *) { return attributes[6] = 256, attributes[8] = 90, 0; }

const char *cudaGetErrorString(int) { return "failure"; }

// Launches and copies are over when they return.
#define HAS_NOTHING_TO_DO(name)                                                                                        \
  int name() { return 0; }
HAS_NOTHING_TO_DO(cudaDeviceSynchronize)
HAS_NOTHING_TO_DO(cudaGetLastError)
HAS_NOTHING_TO_DO(cudaPeekAtLastError)
HAS_NOTHING_TO_DO(cudaMemPoolSetAttribute)
HAS_NOTHING_TO_DO(cudaStreamCreate)
HAS_NOTHING_TO_DO(cudaStreamDestroy)
HAS_NOTHING_TO_DO(cudaStreamSynchronize)
}
