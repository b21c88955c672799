// Uses tensor cores, barriers, asynchronous copies and complex numbers.
#include <barrier.cuh>
#include <mma.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/complex>
#include <thrust/complex.h>
using namespace nvcuda;
__global__ void k(half *a, float *c, int *flag, thrust::complex<double> *z, cuda::std::complex<float> *w) {
  __shared__ alignas(16) half tile[256];
  __shared__ cuda::barrier<cuda::thread_scope_block> bar;
  if (threadIdx.x == 0) init(&bar, 32);
  cuda::memcpy_async(tile, a, cuda::aligned_size_t<16>(512), bar);
  bar.arrive_and_wait();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fa;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> fb;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> fc;
  wmma::fill_fragment(fc, 0.f); wmma::load_matrix_sync(fa, tile, 16); wmma::load_matrix_sync(fb, a, 16);
  wmma::mma_sync(fc, fa, fb, fc); wmma::store_matrix_sync(c, fc, 16, wmma::mem_row_major);
  cuda::atomic_ref<int, cuda::thread_scope_device>(*flag).fetch_add(1, cuda::memory_order_release);
  z[0] = z[1] / z[2] + thrust::norm(z[3]); w[0] = w[1] * w[2];
  poll<0>();
}
