#pragma once
namespace image {
struct Window {
  int width, height;
  __device__ int clamp(int at) const { return at < width * height ? at : 0; }
};

class Blur {
public:
  __device__ Blur(Window window, float weight);
  __device__ float apply(const float *pixels, int at) const;

private:
  Window window_;
  float weight_;
};

class Histogram {
public:
  __device__ explicit Histogram(int bins) : bins_(bins) {}
  __device__ float equalise(float value, const Window &window, int at);

private:
  int bins_;
};

class Pipeline {
public:
  __device__ Pipeline(Window window, int bins);
  __device__ float run(const float *pixels, int at);

private:
  Window window_;
  Blur blur_;
  Histogram histogram_;
};
} // namespace image
