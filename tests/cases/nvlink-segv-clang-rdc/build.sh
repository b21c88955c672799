#!/bin/sh
# GEN=Ninja for ninja. CUDA=$TC/classic-12.4 builds.
set -e
CUDA=${CUDA:-$TC/classic-12.0}; CXX=${CXX:-/usr/bin/clang++-15}
mkdir -p build; cd build
cmake -S .. -B . -G "${GEN:-Unix Makefiles}" -DCMAKE_BUILD_TYPE="${TYPE:-Debug}" \
  -DCMAKE_CXX_COMPILER=/usr/bin/clang++-15 -DCMAKE_CUDA_COMPILER="$CXX" \
  -DCUDAToolkit_ROOT="$CUDA" -DCMAKE_CUDA_ARCHITECTURES=80 > configure.log
if [ "${GEN:-}" = Ninja ]; then ninja -v -j1; else make VERBOSE=1; fi
