// A pool of scratch buffers on the GPU. Each has a lease, which says which block holds it.
#include <AMReX_Gpu.H>

namespace scratch {
struct alignas(8) Lease {
  int holder;
  int renewals;
};

class Pool {
public:
  explicit Pool(int buffers) : leases(buffers) { revoke_all(); }
  void revoke_all();

private:
  amrex::Gpu::DeviceVector<Lease> leases;
};

void Pool::revoke_all() {
  Lease *const first = leases.data();
  const int count = leases.size();
  amrex::launch(count / 128 + 1, 128, amrex::Gpu::gpuStream(), [=] AMREX_GPU_DEVICE() {
    const int buffer = blockIdx.x * blockDim.x + threadIdx.x;
    if (buffer < count) first[buffer] = Lease{-1, 0};
  });
}
} // namespace scratch
