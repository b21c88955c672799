#!/bin/sh
# Builds a static offrepro for 64-bit Arm, and checks on an emulated machine that it finds where programs crash.
# It takes a whole machine, because qemu's emulation of a single process has no ptrace. Needs root to fetch the tools.
set -eu
cd "$(dirname "$0")/.."
TC=$(scripts/toolchains.sh arm)
target=aarch64-unknown-linux-gnu

PATH=$TC/rust-aarch64/bin:$PATH CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false \
  CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  RUSTFLAGS='-C target-feature=+crt-static -C strip=symbols' \
  cargo build --locked --target "$target" --target-dir target/arm

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
mkdir -p "$root/lib" "$root/proc" "$root/dev" "$root/tmp" "$root/opt/bin"

# The kernel and busybox are those of Debian's installer.
installer=$TC/arm/usr/lib/debian-installer/images/12/arm64/text/debian-installer/arm64
gzip -dc "$installer/initrd.gz" | cpio --quiet -idD "$root" 'bin/*' 'sbin/*' 'usr/bin/*'
cp -a /usr/aarch64-linux-gnu/lib/*.so.* "$root/lib"
cp "target/arm/$target/debug/offrepro" "$TC/arm/nvidia/cuda_nvcc/bin/ptxas" "$root/opt/bin"
cp tests/arm/init corpus/ptxas-segv-wgmma-const-desc/stage/tile.ptx "$root"

# offrepro takes a library with this name for part of the C runtime, and looks for the function that called it.
aarch64-linux-gnu-gcc -O1 -mbranch-protection=pac-ret -shared -fPIC tests/arm/runtime.c -o "$root/lib/libm-signed.so"
aarch64-linux-gnu-gcc -O1 tests/arm/crash.c -L"$root/lib" -lm-signed -o "$root/opt/bin/crash"
aarch64-linux-gnu-nm "$root/opt/bin/crash" >"$root/symbols"

(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initramfs"
timeout 1800 "$TC/arm/usr/bin/qemu-system-aarch64" -machine virt -cpu max,pauth-impdef=on -m 2G -nic none \
  -nographic -no-reboot -kernel "$installer/linux" -initrd "$work/initramfs" -append 'console=ttyAMA0 quiet panic=-1' \
  </dev/null | tee "$work/console"
grep -q '^all checks pass' "$work/console"
