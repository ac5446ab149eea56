// ptx-omits: malloc
// ptx-has: __enzyme_stage
#include "../check.cuh"

constexpr int BLOCK = 32;

__device__ void forces(const float *x, float *y, int n) {
  __shared__ float4 tile[BLOCK];
  const float4 *bodies = reinterpret_cast<const float4 *>(x), own = bodies[global_index()];
  float3 force = {};
  for (int start = 0; start < n; start += BLOCK) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < BLOCK; j++) {
      const float4 other = tile[j];
      const float3 apart = {other.x - own.x, other.y - own.y, other.z - own.z};
      const float pull = other.w * rsqrtf(1 + apart.x * apart.x + apart.y * apart.y + apart.z * apart.z);
      force.x += pull * apart.x, force.y += pull * apart.y, force.z += pull * apart.z;
    }
    __syncthreads();
  }
  reinterpret_cast<float3 *>(y)[global_index()] = force;
}

int main() { check<forces, float>(4 * 64, 3 * 64, 64, 2, BLOCK); }
