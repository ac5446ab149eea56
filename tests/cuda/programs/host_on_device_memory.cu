// The caller's arrays and their shadows are on the device. The kernel works in place, on a stream.
// needs-nvidia: a request on the host
#include "../check.cuh"

struct Field {
  int length;
  float *values, factor;
};

template <int POWER> static __global__ void raise(Field field, const float *other) {
  if (threadIdx.x < field.length)
    field.values[threadIdx.x] = field.factor * powf(2 + field.values[threadIdx.x], POWER) * other[threadIdx.x];
}

void update(float *x, float *y, int n) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  float *copy, *factor;
  cudaMallocManaged(&copy, n * sizeof(float));
  cudaMallocHost(&factor, sizeof(float));
  cudaMemcpyAsync(copy, x, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  cudaMemcpyAsync(factor, y, sizeof(float), cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  copy[1] *= copy[0];
  raise<2><<<1, 32, 0, stream>>>({n, x, 0.1f * *factor}, y);
  raise<1><<<1, 32, 0, stream>>>({n, y, 0.5f}, copy);
  cudaStreamSynchronize(stream);
  cudaFree(copy), cudaFreeHost(factor), cudaStreamDestroy(stream);
}

int main() { check_on_host<update, float>(20, 20, 20); }
