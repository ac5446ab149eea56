// needs-amd: HIP's launch
// expect-abort: launch_by_hip.cu:9
// expect-abort: in HIP make the request within the kernel
#include <enzyme/enzyme.h>
#include <hip/hip_runtime.h>

__global__ void square(float *x) { *x *= *x; }

void launch(float *x) { square<<<1, 1>>>(x); }

int main() {
  float x = 1, dx = 1;
  __enzyme_autodiff_void((void *)launch, &x, &dx);
}
