#include <cstdio>
__global__ void nothing() {}
int main() {
  nothing<<<1, 1>>>();
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess) {
    std::puts(cudaGetErrorString(error));
    return 1;
  }
  cudaDeviceProp gpu;
  int driver = 0;
  cudaGetDeviceProperties(&gpu, 0);
  cudaDriverGetVersion(&driver);
  int mode = cudaComputeModeDefault;
  cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, 0);
  std::printf("%s (sm_%d%d%s), driver for CUDA %d.%d\n", gpu.name, gpu.major, gpu.minor,
              mode == cudaComputeModeDefault ? "" : ", exclusive mode", driver / 1000, driver % 1000 / 10);
}
