#include "filters.cuh"
namespace image {
__device__ Pipeline::Pipeline(Window window, int bins) : window_(window), blur_(window, 0.5f), histogram_(bins) {}

__device__ float Pipeline::run(const float *pixels, int at) {
  const float blurred = blur_.apply(pixels, at);
  return histogram_.equalise(blurred, window_, at);
}
} // namespace image
