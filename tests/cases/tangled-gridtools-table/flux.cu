// Sums the flux across the edges of an unstructured mesh, whose connectivity is a GridTools table.
#include <gridtools/common/hymap.hpp>
#include <gridtools/common/integral_constant.hpp>
#include <gridtools/fn/sid_neighbor_table.hpp>
#include <gridtools/sid/simple_ptr_holder.hpp>
#include <gridtools/sid/synthetic.hpp>

#include <type_traits>

namespace mesh {
namespace gt = gridtools;

using Edge = gt::integral_constant<int, 0>;
using Side = gt::integral_constant<int, 1>;

template <class Table> __device__ gt::array<int, 2> cells_beside(const Table &table, int edge) {
  return gt::fn::neighbor_table::neighbors(table, edge);
}

template <class Lookup, class Table> __global__ void edge_flux(Lookup, Table table, const double *level, double *flux) {
  const auto cells = Lookup::value(table, threadIdx.x);
  flux[threadIdx.x] = level[cells[1]] - level[cells[0]];
}

void fluxes(const int *connectivity, int edges, const double *level, double *flux) {
  const auto storage = gt::sid::synthetic()
                           .set<gt::sid::property::origin>(gt::sid::host_device::simple_ptr_holder(connectivity))
                           .set<gt::sid::property::strides>(gt::hymap::keys<Edge, Side>::make_values(2, 1));
  const auto table = gt::fn::sid_neighbor_table::as_neighbor_table<Edge, Side, 2>(storage);
  using Table = std::decay_t<decltype(table)>;
  using Lookup = std::integral_constant<decltype(&cells_beside<Table>), &cells_beside<Table>>;
  edge_flux<<<1, edges>>>(Lookup(), table, level, flux);
}
} // namespace mesh
