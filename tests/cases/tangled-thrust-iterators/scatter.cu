// Scatters hits into a ring of bins. A long list of hits shares the bins of the cluster's first block.
#include <cooperative_groups.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/tuple.h>

struct WrapAround {
  __host__ __device__ int operator()(int index) const { return index % 256; }
};

__device__ auto ring_over(int *bins) {
  const auto positions = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), WrapAround());
  return thrust::make_permutation_iterator(bins, positions);
}

__global__ void __cluster_dims__(4, 1, 1) scatter(int *out, const int *energies, const int *channels, int count) {
  __shared__ int bins[256];
  const auto hits = thrust::make_zip_iterator(thrust::make_tuple(energies, channels));
  auto ring = ring_over(bins);
  if (count < 256) {
    if (blockIdx.x != 0) return;
    ring[threadIdx.x] = thrust::get<1>(hits[threadIdx.x]);
    __syncthreads();
  } else {
    auto cluster = cooperative_groups::this_cluster();
    ring = ring_over(cluster.map_shared_rank(bins, 0));
    for (int i = threadIdx.x; i < count; i += blockDim.x)
      if (thrust::get<0>(hits[i]) > 0) ring[i] = thrust::get<1>(hits[i]);
    cluster.sync();
    if (blockIdx.x != 0) return;
  }
  out[threadIdx.x] = ring[threadIdx.x];
}
