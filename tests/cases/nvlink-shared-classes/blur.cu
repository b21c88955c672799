#include "filters.cuh"
namespace image {
static constexpr int tile_size = 7000;
static __device__ float scale(float value, float weight) { return value * weight; }

__device__ Blur::Blur(Window window, float weight) : window_(window), weight_(weight) {}

__device__ float Blur::apply(const float *pixels, int at) const {
  __shared__ float tile[tile_size];
  tile[at % tile_size] = pixels[window_.clamp(at)];
  return scale(tile[(at + 1) % tile_size] + tile[at % tile_size], weight_);
}
} // namespace image
