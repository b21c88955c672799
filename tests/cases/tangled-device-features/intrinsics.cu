// Uses half precision, a texture, shuffles, atomics, assert and printf.
#include <barrier.cuh>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cassert>
#include <cmath>
#include <cstdio>
namespace cg = cooperative_groups;
enum class Mode : char { A, B, C };
struct P { float4 pos; double2 v; Mode m; bool on; unsigned bits : 3; };
__constant__ P table[4];
__device__ int counter;
extern __shared__ float dyn[];
__global__ void k(P *p, __half2 *h, __nv_bfloat16 *b, cudaTextureObject_t tex, unsigned long long *u) {
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  P q = p[threadIdx.x];
  assert(q.on);
  float s = cg::reduce(tile, q.pos.x * table[q.bits].pos.w, cg::plus<float>());
  switch (q.m) { case Mode::A: s = sinf(s) + __expf(s) + std::pow(s, 2.5); break; case Mode::B: s = std::sqrt(s) + rsqrtf(s) + fmaxf(s, 1) + std::abs(s); break; default: s = tex2D<float>(tex, s, s); }
  h[threadIdx.x] = __hfma2(h[0], __float2half2_rn(s), h[1]);
  b[0] = b[1] * __float2bfloat16(s);
  dyn[threadIdx.x] = __shfl_xor_sync(~0u, s, 1) + __ldg(&p->pos.y);
  __syncthreads(); __threadfence();
  atomicAdd(&counter, __popc(__ballot_sync(~0u, s > 0)) + min(1, (int)s) + __clz((int)s)); atomicCAS(u, 1, clock64()); atomicAdd(&p->v.x, 1.0);
  if (isnan(s)) printf("%d %f %s\n", q.bits, dyn[1], "bad");
  p[threadIdx.x].pos = make_float4(s, s, q.v.y, 0);
  poll<0>();
}
