// Stands for a library, so the tests name this folder by a path outside their project.
template <int Address> __device__ inline void poll() {
  asm volatile("{ .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [%0], 0; }" ::"r"(Address));
}
