// Uses CUB, virtual functions, recursion, new and a function that is not inlined.
#include <barrier.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <thrust/sort.h>
#include <thrust/execution_policy.h>
#include <thrust/random.h>
struct Shape { __device__ virtual float area() const = 0; __device__ virtual ~Shape() {} };
struct Sq : Shape { float s; __device__ Sq(float s) : s(s) {} __device__ float area() const override { return s * s; } };
__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ float2 rot(float2 v) { return {-v.y, v.x}; }
struct Args { int *data; float (*f)(float); int n[3]; };
__global__ void __launch_bounds__(128, 2) k(const __grid_constant__ Args a, Shape **shapes, float2 *o) {
  __shared__ cub::BlockScan<int, 128>::TempStorage t;
  int x = a.data[threadIdx.x];
  cub::BlockScan<int, 128>(t).ExclusiveSum(x, x);
  int local[8]; for (int i = 0; i < 8; ++i) local[i] = a.data[i] + a.n[i % 3];
  thrust::default_random_engine rng(x); thrust::uniform_real_distribution<float> d(0, 1);
  Shape *s = new Sq(d(rng)); shapes[0] = s;
  o[0] = rot({shapes[1]->area() + a.f(1), (float)fib(local[x & 7])});
  delete shapes[2];
  poll<0>();
}
