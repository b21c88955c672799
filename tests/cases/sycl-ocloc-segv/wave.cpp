// Fills a buffer with one period of a wave, and reports its energy.
#include <sycl/sycl.hpp>

#include <iostream>
#include <numeric>
#include <vector>

struct Wave {
  float amplitude;
  float step;
  float at(int index) const { return amplitude * sycl::sin(step * index); }
};

static void fill(sycl::queue &queue, std::vector<float> &samples, Wave wave) {
  sycl::buffer<float> buffer(samples.data(), samples.size());
  queue.submit([&](sycl::handler &handler) {
    sycl::accessor out(buffer, handler, sycl::write_only);
    handler.parallel_for(sycl::range<1>(samples.size()), [=](sycl::id<1> index) { out[index] = wave.at(index[0]); });
  });
}

int main() {
  sycl::queue queue;
  std::vector<float> samples(256);
  fill(queue, samples, Wave{2.0f, 6.2832f / samples.size()});
  std::cout << std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0f) << '\n';
}
