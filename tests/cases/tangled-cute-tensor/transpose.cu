// Transposes the positive entries of a panel. A tall panel is gathered in the first block of the cluster.
#include <cooperative_groups.h>
#include <cute/layout.hpp>
#include <cute/pointer.hpp>
#include <cute/tensor_impl.hpp>

using namespace cute;

template <class Tile, class Panel> __device__ void keep_positive(Tile &tile, const Panel &panel) {
  for (int row = threadIdx.x; row < size<0>(panel); row += blockDim.x)
    if (panel(row, 0) > 0) tile(row % 16, row / 16 % 16) = panel(row, 1);
}

__global__ void __cluster_dims__(4, 1, 1) transpose(float *out, const float *in, int rows) {
  __shared__ float staged[256];
  const auto square = make_layout(make_shape(_16{}, _16{}));
  const auto panel = make_tensor(make_gmem_ptr(in), make_shape(rows, _2{}));
  auto tile = make_tensor(make_smem_ptr(&staged[0]), square);
  if (rows < 256) {
    if (blockIdx.x != 0) return;
    tile(threadIdx.x) = panel(threadIdx.x, 1);
    __syncthreads();
  } else {
    auto cluster = cooperative_groups::this_cluster();
    tile.data() = make_smem_ptr(cluster.map_shared_rank(&staged[0], 0));
    keep_positive(tile, panel);
    cluster.sync();
    if (blockIdx.x != 0) return;
  }
  auto result = make_tensor(make_gmem_ptr(out), square);
  result(threadIdx.x / 16, threadIdx.x % 16) = tile(threadIdx.x % 16, threadIdx.x / 16);
}
