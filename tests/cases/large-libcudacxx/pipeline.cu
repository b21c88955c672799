// A staged copy on libcu++. One of three drain policies probes a barrier and ignores the answer.
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/tuple>

#include <iostream>
#include <map>
#include <regex>
#include <string>

namespace wave {
using Barrier = cuda::barrier<cuda::thread_scope_block>;
using Sample = cuda::std::complex<float>;

struct Wait {
  __device__ void operator()(Barrier &barrier) const { barrier.arrive_and_wait(); }
};
struct Leave {
  __device__ void operator()(Barrier &barrier) const { barrier.arrive_and_drop(); }
};
struct Probe {
  __device__ void operator()(Barrier &barrier) const {
    const auto where = static_cast<cuda::std::uint32_t>(__cvta_generic_to_shared(cuda::device::barrier_native_handle(barrier)));
    cuda::std::uint32_t ready;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.acquire.cluster.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                 : "=r"(ready) : "r"(where), "l"(barrier.arrive()) : "memory");
  }
};

template <class... Policies> struct Drain {
  cuda::std::tuple<Policies...> policies;
  template <int Index> __device__ void apply(Barrier &barrier) const { cuda::std::get<Index>(policies)(barrier); }
};

template <int Index, class Drains>
__global__ void filter(const Sample *in, Sample *out, int *peaks, cuda::std::array<float, 4> taps, Drains drains) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ Barrier barrier;
  __shared__ float window[2 * 132];
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(window + 2 * threadIdx.x, in + threadIdx.x, sizeof(Sample), barrier);
  drains.template apply<Index>(barrier);
  Sample sum;
  for (int tap = 0; tap < 4; ++tap) sum += taps[tap] * Sample(window[2 * (threadIdx.x + tap)], window[2 * (threadIdx.x + tap) + 1]);
  out[threadIdx.x] = cuda::std::exp(sum) / (sum + 1.0f);
  if (cuda::std::norm(sum) > 1) cuda::atomic_ref<int, cuda::thread_scope_device>(*peaks).fetch_add(1);
}

void run(const std::string &mode, const Sample *in, Sample *out, int *peaks) {
  static const std::map<std::string, int> known = {{"wait", 0}, {"leave", 1}, {"probe", 2}};
  const Drain<Wait, Leave, Probe> drains{};
  const cuda::std::array<float, 4> taps{0.1f, 0.4f, 0.4f, 0.1f};
  switch (known.at(std::regex_replace(mode, std::regex("\\s+"), ""))) {
  case 0: filter<0><<<1, 128>>>(in, out, peaks, taps, drains); break;
  case 1: filter<1><<<1, 128>>>(in, out, peaks, taps, drains); break;
  default: filter<2><<<1, 128>>>(in, out, peaks, taps, drains);
  }
  std::cout << mode << ": " << cudaGetErrorString(cudaGetLastError()) << '\n';
}
} // namespace wave
