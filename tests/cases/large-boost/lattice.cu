// A lattice solver that is set up with Boost. Its twelve-point stencil aborts the front end.
#include <boost/algorithm/string.hpp>
#include <boost/container/flat_map.hpp>
#include <boost/lexical_cast.hpp>
#include <boost/mp11.hpp>
#include <boost/multi_array.hpp>
#include <boost/optional.hpp>

#include <string>
#include <vector>

namespace lattice {
using Settings = boost::container::flat_map<std::string, double>;
using Precisions = boost::mp11::mp_list<float, double>;

Settings parse(const std::string &line) {
  std::vector<std::string> words;
  boost::split(words, line, boost::is_any_of(" ="), boost::token_compress_on);
  Settings settings;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) settings[words[i]] = boost::lexical_cast<double>(words[i + 1]);
  return settings;
}

template <class Real> class Field {
public:
  Field(int rows, int columns) : values_(boost::extents[rows][columns]) {}
  boost::optional<Real> at(int row, int column) const {
    return row < int(values_.size()) ? boost::optional<Real>(values_[row][column]) : boost::none;
  }
  static __host__ __device__ Real average(auto north, auto south, auto east, auto west, auto ne, auto nw, auto se,
                                          auto sw, auto far_north, auto far_south, auto far_east, auto far_west) {
    return (4 * (north + south + east + west) + 2 * (ne + nw + se + sw) + far_north + far_south + far_east + far_west) / 28;
  }

private:
  boost::multi_array<Real, 2> values_;
};

template <class Real> __global__ void relax(Real *u, int w) {
  Real *c = u + blockIdx.x * w + threadIdx.x;
  *c = Field<Real>::average(c[-w], c[w], c[1], c[-1], c[1 - w], c[-1 - w], c[1 + w], c[w - 1], c[-2 * w], c[2 * w], c[2], c[-2]);
}

double solve(const std::string &line, void *memory) {
  const int width = int(parse(line).at("width"));
  double corner = 0;
  boost::mp11::mp_for_each<Precisions>([&](auto zero) {
    using Real = decltype(zero);
    relax<<<width, width>>>(static_cast<Real *>(memory), width);
    corner += Field<Real>(width, width).at(0, 0).value_or(zero);
  });
  return corner;
}
} // namespace lattice
