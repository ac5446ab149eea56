// needs-amd: HIP's launch
// expect-error: launch_by_hip.cu:9
// expect-error: in HIP make the request within the kernel
#include <enzyme/enzyme.h>
#include <hip/hip_runtime.h>

__global__ void square(float *x) { *x *= *x; }

void launch(float *x) { square<<<1, 1>>>(x); }

void request(float *x, float *dx) { __enzyme_autodiff_void((void *)launch, x, dx); }
