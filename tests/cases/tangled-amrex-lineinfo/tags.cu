// Clears the refinement tags of a patch, and then tags the cells where the density jumps.
#include <AMReX_Array4.H>
#include <AMReX_Box.H>
#include <AMReX_Gpu.H>

namespace regrid {
using amrex::Array4;
using amrex::Box;
using amrex::Real;

struct alignas(8) Tag {
  int owner;
  int level;
};

void clear_tags(amrex::Gpu::DeviceVector<Tag> &tags) {
  Tag *const first = tags.data();
  amrex::ParallelFor(int(tags.size()), [=] AMREX_GPU_DEVICE(int cell) { first[cell] = Tag{-1, 0}; });
}

void clear_tags(const Box &patch, const Array4<Tag> &tags) {
  amrex::ParallelFor(patch, [=] AMREX_GPU_DEVICE(int i, int j, int k) { tags(i, j, k) = Tag{-1, 0}; });
}

void tag_jumps(const Box &patch, const Array4<Tag> &tags, const Array4<const Real> &density, Real limit) {
  amrex::ParallelFor(patch, [=] AMREX_GPU_DEVICE(int i, int j, int k) {
    if (amrex::Math::abs(density(i + 1, j, k) - density(i, j, k)) > limit) tags(i, j, k).level += 1;
  });
}
} // namespace regrid
