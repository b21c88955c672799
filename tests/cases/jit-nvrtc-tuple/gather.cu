// Reads a tile from this block's shared memory or from another block's, through the types of libcu++.
#include <cooperative_groups.h>
#include <cuda/std/optional>
#include <cuda/std/span>
#include <cuda/std/tuple>

namespace lib = cuda::std;

template <class Value, int Count> __global__ void gather(Value *out, int length) {
  __shared__ Value staged[Count];
  lib::tuple<lib::span<Value>, int> view{lib::span<Value>(staged, Count), 0};
  if (length < Count) {
    staged[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
  } else {
    auto cluster = cooperative_groups::this_cluster();
    lib::get<0>(view) = lib::span<Value>(cluster.map_shared_rank(staged, 0), Count);
    if (cluster.block_rank()) return;
  }
  out[threadIdx.x] = lib::optional<Value>(lib::get<0>(view)[threadIdx.x]).value_or(0);
}
