// Stands in for HIP's runtime, and for the intrinsics of AMD's GPUs.
#include "runner.h"

#include <bit>
#include <cmath>
#include <cstring>

extern "C" {

void **__cudaRegisterFatBinary(void *);
void __cudaRegisterFunction(void **, const void *, const char *),
    __cudaRegisterVar(void **, const void *, const char *);
int __cudaPushCallConfiguration(Extent, Extent, size_t, void *),
    __cudaPopCallConfiguration(Extent *, Extent *, size_t *, void **);
int cudaLaunchKernel(const void *, Extent, Extent, void **, size_t, void *);
int cudaMalloc(void **, size_t), cudaFree(void *), cudaMemcpy(void *, const void *, size_t, int);
int cudaMemcpyToSymbol(const void *, const void *, size_t, size_t, int);

void **__hipRegisterFatBinary(void *code) { return warp_size = 64, __cudaRegisterFatBinary(code); }
void __hipUnregisterFatBinary(void **) {}
void __hipRegisterFunction(void **code, const void *kernel, const char *name) {
  __cudaRegisterFunction(code, kernel, name);
}
void __hipRegisterVar(void **code, const void *variable, const char *name) { __cudaRegisterVar(code, variable, name); }
int __hipPushCallConfiguration(Extent grid, Extent block, size_t shared, void *stream) {
  return __cudaPushCallConfiguration(grid, block, shared, stream);
}
int __hipPopCallConfiguration(Extent *grid, Extent *block, size_t *shared, void **stream) {
  return __cudaPopCallConfiguration(grid, block, shared, stream);
}
int hipLaunchKernel(const void *kernel, Extent grid, Extent block, void **arguments, size_t shared, void *stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
int hipMalloc(void **place, size_t size) { return cudaMalloc(place, size); }
int hipFree(void *start) { return cudaFree(start); }
int hipMemcpy(void *to, const void *from, size_t size, int kind) { return cudaMemcpy(to, from, size, kind); }
int hipMemcpyToSymbol(const void *to, const void *from, size_t size, size_t offset, int kind) {
  return cudaMemcpyToSymbol(to, from, size, offset, kind);
}
int hipGetLastError() { return 0; }
int hipDeviceSynchronize() { return 0; }

#define REGISTERS(axis)                                                                                                \
  unsigned device_amdgcn_workitem_id_##axis() { return place().thread.axis; }                                          \
  unsigned device_amdgcn_workgroup_id_##axis() { return place().block.axis; }
REGISTERS(x)
REGISTERS(y)
REGISTERS(z)

// As LLVM's guide to AMDGPU lists them for version 5 of the code object.
const void *device_amdgcn_implicitarg_ptr() {
  static thread_local struct {
    Extent grid;
    uint16_t block[3], remainders[3];
    char others[96];
    uint32_t dynamic_size;
  } arguments;
  const Launch &launch = *place().launch;
  arguments = {launch.grid,
               {uint16_t(launch.block.x), uint16_t(launch.block.y), uint16_t(launch.block.z)},
               {},
               {},
               uint32_t(launch.shared)};
  return &arguments;
}

void device_amdgcn_s_barrier() { meet(Reason::Block, ~0ull, 0, __builtin_return_address(0)); }

unsigned device_amdgcn_mbcnt_lo(unsigned mask, unsigned sum) {
  return sum + std::popcount(mask & ((1ull << place().lane) - 1));
}
unsigned device_amdgcn_mbcnt_hi(uint32_t mask, unsigned sum) {
  return sum + std::popcount(uint64_t{mask} << 32 & ((1ull << place().lane) - 1));
}

// The active lanes are those that come to the same place. An inactive one gives zero.
uint32_t device_amdgcn_ds_bpermute(unsigned address, uint32_t value) {
  const Meeting &meeting = meet(Reason::Convergence, 0, value, __builtin_return_address(0));
  return meeting.lanes >> address / 4 % 64 & 1 ? meeting.values[address / 4 % 64] : 0;
}

uint64_t device_amdgcn_readlane_i64(uint64_t value, unsigned lane) {
  return meet(Reason::Convergence, 0, value, __builtin_return_address(0)).values[lane];
}
uint32_t device_amdgcn_readlane_i32(uint32_t value, unsigned lane) {
  return meet(Reason::Convergence, 0, value, __builtin_return_address(0)).values[lane];
}

// The three patterns of a reduction: a shift within each row of 16, one of the whole, and a mirror of each row.
uint32_t device_amdgcn_update_dpp_i32(uint32_t, uint32_t value, unsigned control) {
  const unsigned lane = place().lane,
                 source = control == 0x140 ? lane ^ 15 : lane + (control == 0x130 ? 1 : control - 0x100);
  const Meeting &meeting = meet(Reason::Convergence, 0, value, __builtin_return_address(0));
  return source < (control == 0x130 ? 64 : (lane | 15) + 1) && meeting.lanes >> source & 1 ? meeting.values[source] : 0;
}

static uint64_t ballot(bool vote, void *site) {
  const Meeting &meeting = meet(Reason::Convergence, 0, vote, site);
  uint64_t votes = 0;
  for (unsigned lane = 0; lane < 64; lane++)
    votes |= uint64_t{meeting.values[lane] == 1} << lane;
  return votes;
}
uint64_t device_amdgcn_ballot_i64(int vote) { return ballot(vote & 1, __builtin_return_address(0)); }
// HIP's headers only ask whether two numbers differ.
uint64_t device_amdgcn_icmp_i64_i32(int left, int right) { return ballot(left != right, __builtin_return_address(0)); }

#define INSTRUCTIONS(Real, suffix)                                                                                     \
  Real device_amdgcn_rcp_##suffix(Real a) { return 1 / a; }                                                            \
  Real device_amdgcn_rsq_##suffix(Real a) { return 1 / std::sqrt(a); }                                                 \
  Real device_amdgcn_sqrt_##suffix(Real a) { return std::sqrt(a); }                                                    \
  Real device_amdgcn_exp2_##suffix(Real a) { return std::exp2(a); }                                                    \
  Real device_amdgcn_log_##suffix(Real a) { return std::log2(a); }
INSTRUCTIONS(float, f)
INSTRUCTIONS(double, d)
}
