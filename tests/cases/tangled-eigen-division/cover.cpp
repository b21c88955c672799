// Finds the cell of a lattice that holds each point, in exact integer coordinates.
#include <Eigen/Core>
#include <vector>
#include <numeric>
using Wide = __int128;
namespace Eigen { template <> struct NumTraits<Wide> : GenericNumTraits<long> { using Real = Wide; using NonInteger = Wide; using Literal = Wide; using Nested = Wide; }; }
using Point = Eigen::Array<Wide, 3, 1>;
struct Lattice {
  Point origin, spacing;
  Eigen::Array<int, 3, 1> cell_of(const Point &p) const { return ((p - origin) / spacing).cast<int>(); }
};
void cover(const Lattice lattice, const std::vector<Point> &points, std::vector<int> &cells) {
  const Point *in = points.data();
  int *out = cells.data();
  int n = points.size();
#pragma omp target teams distribute parallel for map(to : in[0:n], lattice) map(from : out[0:n])
  for (int i = 0; i < n; ++i) out[i] = lattice.cell_of(in[i]).sum();
}
