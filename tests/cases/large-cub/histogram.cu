// A tile histogram on CUB. Large tiles count into a peer block's shared memory, which crashes cicc.
#include <cooperative_groups.h>
#include <cub/cub.cuh>

#include <vector>

namespace binning {
constexpr int threads = 128, items = 4, bins = 256;

template <class Key> struct Tile {
  using Load = cub::BlockLoad<Key, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<Key, threads, items>;
  using Scan = cub::BlockScan<int, threads>;
  union Storage {
    typename Load::TempStorage load;
    typename Sort::TempStorage sort;
    typename Scan::TempStorage scan;
  };
};

template <class Key> __global__ void rank_keys(const Key *in, Key *out, int *offsets) {
  __shared__ typename Tile<Key>::Storage storage;
  Key keys[items];
  typename Tile<Key>::Load(storage.load).Load(in + blockIdx.x * threads * items, keys);
  __syncthreads();
  typename Tile<Key>::Sort(storage.sort).Sort(keys);
  __syncthreads();
  int offset;
  typename Tile<Key>::Scan(storage.scan).ExclusiveSum(int(keys[0] > 0), offset);
  offsets[threadIdx.x] = offset;
  cub::StoreDirectBlocked(threadIdx.x, out, keys);
}

template <class Key> __global__ void __cluster_dims__(4, 1, 1) last_seen(int *out, const Key *in, int n) {
  __shared__ int staged[bins];
  int *slots = staged;
  if (n < bins) {
    if (blockIdx.x != 0) return;
    slots[threadIdx.x] = cub::ThreadLoad<cub::LOAD_LDG>(in + threadIdx.x);
    __syncthreads();
  } else {
    auto cluster = cooperative_groups::this_cluster();
    slots = cluster.map_shared_rank(staged, 0);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
      if (in[i] > 0) slots[i % bins] = i;
    cluster.sync();
    if (blockIdx.x != 0) return;
  }
  cub::ThreadStore<cub::STORE_DEFAULT>(out + threadIdx.x, slots[threadIdx.x]);
}

template <class Key> std::vector<int> summarise(const Key *keys, Key *sorted, int *scratch, int n) {
  std::size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, keys, sorted, n);
  rank_keys<<<n / (threads * items), threads>>>(keys, sorted, scratch);
  last_seen<<<4, threads>>>(scratch, sorted, n);
  std::vector<int> result(bins);
  cudaMemcpy(result.data(), scratch, sizeof(int) * bins, cudaMemcpyDeviceToHost);
  return result;
}

template std::vector<int> summarise(const int *, int *, int *, int);
} // namespace binning
