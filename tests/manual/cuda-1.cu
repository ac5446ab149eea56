#include "1"
#include "2"
#include "3"

int main() {
  float numbers[] = {3, 0, 0, 1}, *on_device;
  cudaMalloc(&on_device, sizeof numbers);
  cudaMemcpy(on_device, numbers, sizeof numbers, cudaMemcpyHostToDevice);
  square_gradient<<<1, 1>>>(on_device, on_device + 1, on_device + 2, on_device + 3);
  cudaMemcpy(numbers, on_device, sizeof numbers, cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  return numbers[1] != 6 || numbers[2] != 9;
}
