// Marks the cells of a grid that hold a sample. With many samples, the whole cluster marks one grid.
#include <cooperative_groups.h>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <cuda/std/utility>

using Grid = cuda::std::mdspan<int, cuda::std::extents<int, 16, 16>>;
using Sample = cuda::std::pair<int, int>;

template <class Cells> struct Marker {
  Cells cells;
  __device__ void mark(const Sample &sample, int owner) const { cells(sample.first & 15, sample.second & 15) = owner; }
  __device__ int owner(int cell) const { return cells(cell / 16, cell % 16); }
};

__global__ void __cluster_dims__(2, 1, 1) occupancy(cuda::std::span<int> owners, cuda::std::span<const Sample> samples) {
  __shared__ int storage[256];
  Marker<Grid> marker{Grid(storage)};
  if (samples.size() < 256) {
    if (blockIdx.x != 0) return;
    marker.mark(samples[threadIdx.x], threadIdx.x);
    __syncthreads();
  } else {
    auto cluster = cooperative_groups::this_cluster();
    marker.cells = Grid(cluster.map_shared_rank(storage, 0));
    for (int i = threadIdx.x; i < samples.size(); i += blockDim.x)
      if (samples[i].first >= 0) marker.mark(samples[i], i);
    cluster.sync();
    if (blockIdx.x != 0) return;
  }
  owners[threadIdx.x] = marker.owner(threadIdx.x);
}
