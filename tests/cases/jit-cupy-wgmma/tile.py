"""Has CuPy compile a kernel that uses CuPy's own headers. NVRTC 12.4 crashes on it."""

from pathlib import Path

import cupy
import nvidia.cuda_runtime
from cupy.cuda import compiler

SOURCE = r"""
#include <cupy/complex.cuh>
#include <cuda_fp16.h>

template <class T> __global__ void product(complex<T> *out, const __half2 *lhs) {
  const unsigned long long descriptor = 0;
  float sum[4] = {};
  unsigned part[4];
  for (int i = 0; i < 4; ++i) part[i] = ((const unsigned *)lhs)[4 * threadIdx.x + i];
  asm volatile("wgmma.fence.sync.aligned;");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
               "{%0,%1,%2,%3}, {%4,%5,%6,%7}, %8, 1, 1, 1, 0;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
               : "r"(part[0]), "r"(part[1]), "r"(part[2]), "r"(part[3]), "l"(descriptor));
  asm volatile("wgmma.commit_group.sync.aligned;");
  asm volatile("wgmma.wait_group.sync.aligned 0;");
  out[threadIdx.x] = complex<T>(sum[0], sum[1]) * complex<T>(sum[2], sum[3]);
}
"""
INCLUDE = Path(cupy.__file__).parent / "_core/include"
FOLDERS = [
    INCLUDE,
    *(INCLUDE / "cupy/_cccl").iterdir(),
    Path(nvidia.cuda_runtime.__path__[0]) / "include",
]

# `cupy.RawModule` comes to this call too, but first asks a GPU for its architecture.
program = compiler._NVRTCProgram(
    SOURCE, "tile.cu", name_expressions=["product<float>"], method="cubin"
)
program.compile(
    ("-arch=sm_90a", "--std=c++17", "-ftz=true", *(f"-I{folder}" for folder in FOLDERS))
)
