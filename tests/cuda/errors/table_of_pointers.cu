// expect-error: table_of_pointers.cu:6
// expect-error: follows a pointer that is kept in device memory
#include <enzyme/enzyme.h>

__global__ void twice(float **rows) {
  rows[blockIdx.x][threadIdx.x] *= 2;
}

void simulate(float **rows) { twice<<<2, 2>>>(rows); }

void request(float **rows, float **shadows) { __enzyme_autodiff_void((void *)simulate, rows, shadows); }
