// expect-error: split.cu:7
// expect-error: cannot be split
#include <enzyme/enzyme.h>

__device__ float square(float x) { return x * x; }

__global__ void request(void **tape) { *tape = __enzyme_augmentfwd((void *)square, enzyme_noret, 2.0f); }
