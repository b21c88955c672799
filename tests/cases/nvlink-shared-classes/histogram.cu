#include "filters.cuh"
namespace image {
static __device__ float scale(float value, float count) { return value / (1 + count); }

__device__ float Histogram::equalise(float value, const Window &window, int at) {
  __shared__ float counts[6000];
  counts[int(value) % bins_] += 1;
  return scale(value, counts[window.clamp(at) % bins_]);
}
} // namespace image
