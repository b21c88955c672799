// Smooths a point cloud with a median filter whose window grows from pass to pass.
#include <Eigen/Dense>
#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

namespace cloud {

using Point = Eigen::Vector3f;

struct Settings {
  int passes = 3;
  float blend = 0.5f;
};

__device__ __noinline__ float median(float *values, int count) {
  for (int i = 1; i < count; ++i)
    for (int j = i; j > 0 && values[j] < values[j - 1]; --j) {
      const float held = values[j];
      values[j] = values[j - 1];
      values[j - 1] = held;
    }
  return values[count / 2];
}

template <class Sample> __device__ __forceinline__ float window_median(int width, Sample sample) {
  float *window = static_cast<float *>(__builtin_alloca(width * sizeof(float)));
  for (int i = 0; i < width; ++i) window[i] = sample(i);
  return median(window, width);
}

__global__ void smooth(const Point *in, Point *out, int count, Settings settings) {
  const int self = blockIdx.x * blockDim.x + threadIdx.x;
  if (self >= count) return;
  Point point = in[self];
  for (int pass = 1; pass <= settings.passes; ++pass) {
    const float radius = window_median(2 * pass + 1, [&](int i) { return (in[(self + i) % count] - point).norm(); });
    point += settings.blend * radius * point.normalized();
  }
  out[self] = point;
}

__global__ void rotate(Point *points, Eigen::Matrix3f turn) { points[threadIdx.x] = turn * points[threadIdx.x]; }

Settings parse(const std::map<std::string, std::string> &options) {
  Settings settings;
  for (const auto &[key, value] : options) {
    std::istringstream text(value);
    if (key == "passes") text >> settings.passes;
    if (key == "blend") text >> settings.blend;
  }
  return settings;
}

Eigen::Matrix3f principal_axes(const std::vector<Point> &points) {
  const Point centre = std::accumulate(points.begin(), points.end(), Point(Point::Zero())) / points.size();
  Eigen::Matrix3f spread = Eigen::Matrix3f::Zero();
  for (const Point &point : points) spread += (point - centre) * (point - centre).transpose();
  return spread.inverse();
}

void run(std::vector<Point> &points, Point *device, const std::map<std::string, std::string> &options) {
  std::sort(points.begin(), points.end(), [](const Point &a, const Point &b) { return a.x() < b.x(); });
  rotate<<<1, points.size()>>>(device, principal_axes(points));
  smooth<<<(points.size() + 127) / 128, 128>>>(device, device + points.size(), points.size(), parse(options));
  std::cout << "smoothed " << points.size() << " points\n";
}

} // namespace cloud
