"""Has NVRTC compile one instantiation of the kernel in gather.cu."""

import ctypes
import os
from pathlib import Path

TOOLCHAINS = Path(os.environ["TC"])


def main() -> None:
    nvrtc = ctypes.CDLL(str(TOOLCHAINS / "nvrtc-13.2/lib/libnvrtc.so"))
    program = ctypes.c_void_p()
    source = Path("gather.cu").read_bytes()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"gather.cu", 0, None, None)
    nvrtc.nvrtcAddNameExpression(program, b"gather<float, 64>")
    headers = TOOLCHAINS / "classic-13.2/include"
    words = ["-arch=sm_90", "-std=c++17", f"-I{headers}", f"-I{headers}/cccl"]
    options = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
    raise SystemExit(nvrtc.nvrtcCompileProgram(program, len(options), options))


if __name__ == "__main__":
    main()
