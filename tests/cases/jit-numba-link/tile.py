"""Links a kernel of numba's with a function in CUDA C++. nvJitLink 12.9 crashes on the two."""

from cuda.core import Linker, LinkerOptions, ObjectCode, Program, ProgramOptions
from numba import cuda, float32, void

MULTIPLY = r"""
extern "C" __device__ int multiply(float *result, unsigned long long descriptor) {
  float sum[4] = {};
  asm volatile("wgmma.fence.sync.aligned;");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
               "{%0,%1,%2,%3}, {%4,%4,%4,%4}, %5, 1, 1, 1, 0;"
               : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
               : "r"(threadIdx.x), "l"(descriptor));
  asm volatile("wgmma.commit_group.sync.aligned;");
  asm volatile("wgmma.wait_group.sync.aligned 0;");
  *result = sum[0] + sum[1] + sum[2] + sum[3];
  return 0;
}
"""
multiply = cuda.declare_device("multiply", "float32(uint64)")


def tile(out: list[float]) -> None:
    out[cuda.threadIdx.x] = 2 * multiply(0)


kernel, _ = cuda.compile(
    tile, void(float32[::1]), device=False, abi="numba", cc=(9, 0), output="ltoir"
)
function = Program(
    MULTIPLY, "c++", ProgramOptions(arch="sm_90a", link_time_optimization=True)
).compile("ltoir")
options = LinkerOptions(arch="sm_90a", link_time_optimization=True)
Linker(ObjectCode.from_ltoir(kernel), function, options=options).link("cubin")
