#!/bin/sh
# Builds target/offrepro-VERSION-ARCH-linux.tar.gz: one static binary that needs no library of the
# system, with its man pages and shell completions. Unpack it with `tar -xf FILE -C ~/.local`.
set -eu
cd "$(dirname "$0")/.."

host=$(rustc -vV | sed -n 's/^host: //p')
# With a target named, build scripts and macros are still linked in the usual way.
RUSTFLAGS='-C target-feature=+crt-static -C strip=symbols' \
  cargo build --release --locked --target "$host" --target-dir target
program=$PWD/target/$host/release/offrepro
if readelf -lWd "$program" | grep -e INTERP -e NEEDED; then
  echo "error: the binary is not static; install the C library's static archives" >&2
  exit 1
fi

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
install -D "$program" "$tree/bin/offrepro"
install -D -m 644 LICENSE "$tree/share/doc/offrepro/LICENSE"
"$program" man "$tree/share/man/man1"
for place in bash:bash-completion/completions/offrepro zsh:zsh/site-functions/_offrepro \
  fish:fish/vendor_completions.d/offrepro.fish; do
  mkdir -p "$(dirname "$tree/share/${place#*:}")"
  "$program" completions "${place%%:*}" >"$tree/share/${place#*:}"
done

archive=target/$("$program" --version | tr ' ' -)-$(uname -m)-linux.tar.gz
tar -czf "$archive" --owner=0 --group=0 -C "$tree" bin share
printf '%s\n' "$archive"
