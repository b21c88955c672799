"""A kernel that tests a barrier and ignores the answer. ptxas 12.2 crashes on that."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TEST = tl.constexpr(
    "{ .reg .pred p; mbarrier.test_wait.acquire.cluster.shared::cta.b64 p, [$1], 0;mov.b32 $0,0; }"
)


@triton.jit
def poll_and_scale(data: tl.tensor) -> None:
    offsets = tl.arange(0, 128)
    values = tl.load(data + offsets)
    zero = tl.inline_asm_elementwise(TEST, "=r,r", [offsets], dtype=tl.int32, is_pure=False, pack=1)
    tl.store(data + offsets, 2 * values + zero)


triton.compile(ASTSource(poll_and_scale, {"data": "*i32"}), target=GPUTarget("cuda", 90, 32))
