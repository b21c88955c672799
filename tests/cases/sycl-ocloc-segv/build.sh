#!/bin/sh
# ocloc 22.43 crashes on a kernel that this newer icpx has compiled. An empty single_task builds.
$TC/sycl/bin/icpx -fsycl -fsycl-targets=spir64_gen -Xs '-device skl' wave.cpp -o wave
