"""Compiles three generated kernels in worker processes. NVRTC 13.2 crashes on the last."""

import ctypes
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

KERNEL = """
extern "C" __global__ void {name}(int *out, const int *in, int n) {{
  __shared__ int tile[256];
  int *slots = tile;
  if (n < 256) {{
    if (blockIdx.x) return;
    slots[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
  }} else {{
    slots = (int *){place};
    for (int i = threadIdx.x; i < n; i += blockDim.x) slots[i % 256] = {value};
    __syncthreads();
    if (blockIdx.x) return;
  }}
  out[threadIdx.x] = slots[threadIdx.x];
}}
"""
LAYERS = [
    {"name": "scale", "place": "tile", "value": "2 * in[i]"},
    {"name": "clip", "place": "tile", "value": "max(in[i], 0)"},
    {"name": "gather", "place": "__cluster_map_shared_rank(tile, 0)", "value": "in[i] + i"},
]


def compile_layer(layer: dict[str, str]) -> None:
    nvrtc = ctypes.CDLL(os.environ["CUDA_HOME"] + "/lib/libnvrtc.so")
    program = ctypes.c_void_p()
    source = KERNEL.format(**layer).encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, layer["name"].encode(), 0, None, None)
    options = (ctypes.c_char_p * 2)(b"-arch=sm_90", b"--use_fast_math")
    if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
        raise RuntimeError(f"{layer['name']} does not compile")


def compile_on_a_thread(layer: dict[str, str]) -> None:
    with ThreadPoolExecutor() as threads:
        threads.submit(compile_layer, layer).result()


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as workers:
        list(workers.map(compile_on_a_thread, LAYERS))
