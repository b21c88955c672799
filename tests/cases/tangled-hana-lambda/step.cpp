// Runs each kernel of a map on the device, through an executor that takes any lambda.
#include <boost/hana.hpp>

#include <functional>
#include <ranges>
#include <vector>

namespace hana = boost::hana;

struct Gpu {};
struct Mass {};
struct Heat {};

template <class Policy> struct Executor {
  template <class Range, class Body> static void run(Range &&cells, Body body) {
    const int count = std::ranges::size(cells);
#pragma omp target teams distribute parallel for firstprivate(body)
    for (int cell = 0; cell < count; ++cell) std::invoke(body, cell);
  }
};

void step(std::vector<double> &field) {
  double *values = field.data();
  auto kernels = hana::make_map(hana::make_pair(hana::type_c<Mass>, [=](int cell) { values[cell] *= 2; }),
                                hana::make_pair(hana::type_c<Heat>, [=](int cell) { values[cell] += 1; }));
  hana::for_each(hana::values(kernels), [&](auto kernel) { Executor<Gpu>::run(field | std::views::take(10), kernel); });
}
