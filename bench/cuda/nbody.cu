// The forces between all pairs of bodies.
// levels: -O3
// ptx-omits: malloc
#include "harness.cuh"

__device__ void forces(const float *x, float *y, int n) {
  const int i = global_index();
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; j++) {
    const float ax = x[3 * j] - x[3 * i], ay = x[3 * j + 1] - x[3 * i + 1], az = x[3 * j + 2] - x[3 * i + 2];
    const float inverse = rsqrtf(0.5f + ax * ax + ay * ay + az * az), cube = inverse * inverse * inverse;
    fx += ax * cube, fy += ay * cube, fz += az * cube;
  }
  y[3 * i] = fx, y[3 * i + 1] = fy, y[3 * i + 2] = fz;
}

DIFFERENTIATE(forces)

__device__ void add_for_warp(float *sum, float term) {
  for (int offset = 16; offset > 0; offset /= 2)
    term += __shfl_down_sync(~0u, term, offset);
  if (threadIdx.x % 32 == 0)
    atomicAdd(sum, term);
}

KERNEL(by_hand) {
  const int i = global_index();
  const float sx = dy[3 * i], sy = dy[3 * i + 1], sz = dy[3 * i + 2];
  float fx = 0, fy = 0, fz = 0, gx = 0, gy = 0, gz = 0;
  for (int j = 0; j < n; j++) {
    const float ax = x[3 * j] - x[3 * i], ay = x[3 * j + 1] - x[3 * i + 1], az = x[3 * j + 2] - x[3 * i + 2];
    const float inverse = rsqrtf(0.5f + ax * ax + ay * ay + az * az), cube = inverse * inverse * inverse;
    fx += ax * cube, fy += ay * cube, fz += az * cube;
    const float along = -3 * cube * inverse * inverse * (sx * ax + sy * ay + sz * az);
    const float tx = sx * cube + along * ax, ty = sy * cube + along * ay, tz = sz * cube + along * az;
    gx -= tx, gy -= ty, gz -= tz;
    add_for_warp(dx + 3 * j, tx), add_for_warp(dx + 3 * j + 1, ty), add_for_warp(dx + 3 * j + 2, tz);
  }
  y[3 * i] = fx, y[3 * i + 1] = fy, y[3 * i + 2] = fz;
  dy[3 * i] = dy[3 * i + 1] = dy[3 * i + 2] = 0;
  atomicAdd(dx + 3 * i, gx), atomicAdd(dx + 3 * i + 1, gy), atomicAdd(dx + 3 * i + 2, gz);
}

COMPARE({3 * 32, 3 * 32, 32, 1, 32}, {3 << 14, 3 << 14, 1 << 14, 128, 128})
