#include "filters.cuh"
__global__ void enhance(const float *pixels, float *out, image::Window window, int at) {
  image::Pipeline pipeline(window, 256);
  out[at] = pipeline.run(pixels, at);
}
