// NVIDIA's intrinsics, through which threads know their places and meet.
#include "runner.h"

#include <bit>
#include <cstring>

#define CALLER __builtin_return_address(0)

namespace {

// Lanes only meet at the same intrinsic: one of the four shuffles, a vote or a match.
const char INTRINSICS[] = "iudbvm";

// As the PTX manual defines `shfl`.
uint32_t shuffle(char mode, unsigned mask, uint32_t value, int b, int c) {
  const int lane = place().lane, offset = b & 31, segment = c >> 8 & 31;
  const int least = lane & segment, limit = least | (c & 31 & ~segment);
  int source = mode == 'u'   ? lane - offset
               : mode == 'd' ? lane + offset
               : mode == 'b' ? lane ^ offset
                             : least | (offset & ~segment);
  if (mode == 'u' ? source < limit : source > limit)
    source = lane;
  return meet(Reason::Exchange, mask, value, strchr(INTRINSICS, mode)).values[source];
}

unsigned lanes_with(char intrinsic, unsigned mask, uint64_t own, uint64_t wanted) {
  const Meeting &meeting = meet(Reason::Exchange, mask, own, strchr(INTRINSICS, intrinsic));
  unsigned found = 0;
  for (unsigned lane = 0; lane < 32; lane++)
    found |= unsigned(meeting.values[lane] == wanted) << lane;
  return found & meeting.lanes;
}

} // namespace

extern "C" {

#define REGISTER(name, value)                                                                                          \
  unsigned device_nvvm_read_ptx_sreg_##name() { return place().value; }
#define REGISTERS(name, extent) REGISTER(name##_x, extent.x) REGISTER(name##_y, extent.y) REGISTER(name##_z, extent.z)
REGISTERS(tid, thread)
REGISTERS(ctaid, block)
REGISTERS(ntid, launch->block)
REGISTERS(nctaid, launch->grid)
REGISTER(laneid, lane)
REGISTER(lanemask_lt, lane == 0 ? 0 : ~0u >> (32 - place().lane))
REGISTER(lanemask_ge, lane == 0 ? ~0u : ~0u << place().lane)
REGISTER(dynamic_smem_size, launch->shared)

#define SHUFFLES(name)                                                                                                 \
  uint32_t device_nvvm_shfl_sync_##name##_i32(unsigned mask, uint32_t value, int b, int c) {                           \
    return shuffle(*#name, mask, value, b, c);                                                                         \
  }                                                                                                                    \
  float device_nvvm_shfl_sync_##name##_f32(unsigned mask, float value, int b, int c) {                                 \
    return std::bit_cast<float>(shuffle(*#name, mask, std::bit_cast<uint32_t>(value), b, c));                          \
  }
SHUFFLES(idx)
SHUFFLES(up)
SHUFFLES(down)
SHUFFLES(bfly)

void device_nvvm_barrier_cta_sync_aligned_all(int) { meet(Reason::Block, ~0ull, 0, CALLER); }
bool device_nvvm_barrier_cta_red_or_aligned_all(int, int vote) {
  return meet(Reason::Block, ~0ull, vote & 1, CALLER).votes;
}
unsigned device_nvvm_barrier_cta_red_popc_aligned_all(int, int vote) {
  return meet(Reason::Block, ~0ull, vote & 1, CALLER).votes;
}
// Threads may come to these at different places, but not to one of each.
void device_nvvm_barrier_cta_sync_all(int) { meet(Reason::Block, ~0ull, 0); }
bool device_nvvm_barrier_cta_red_or_all(int, int vote) {
  return meet(Reason::Block, ~0ull, vote & 1, INTRINSICS).votes;
}
void device_nvvm_bar_warp_sync(unsigned mask) { meet(Reason::Warp, mask, 0); }
unsigned device_nvvm_activemask() { return meet(Reason::Convergence, 0, 0, CALLER).lanes; }
unsigned device_nvvm_vote_ballot_sync(unsigned mask, int vote) { return lanes_with('v', mask, vote & 1, 1); }
unsigned device_nvvm_match_any_sync_i64(unsigned mask, uint64_t value) { return lanes_with('m', mask, value, value); }

// CUB's own assembly.
uint32_t device_nvvm_shfl_sync_down_b32(uint32_t value, int b, int c, unsigned mask) {
  return shuffle('d', mask, value, b, c);
}
}
