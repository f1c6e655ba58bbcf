#!/usr/bin/env bash
# Builds target/debian/rkefix_VERSION_ARCH.deb: one static binary, its man pages and its shell completions.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

triple=$(rustc -vV | sed -n 's/^host: //p')
# With a target named, the flag stays off the build scripts and macros, which cannot be static.
RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$triple" --target-dir target
rkefix=target/$triple/release/rkefix
root=target/debian/root
share=$root/usr/share

rm -rf target/debian
install -D "$rkefix" "$root/usr/bin/rkefix"
"$rkefix" man "$share/man/man1"
gzip -9n "$share"/man/man1/*
for pair in bash:bash-completion/completions/rkefix zsh:zsh/vendor-completions/_rkefix fish:fish/vendor_completions.d/rkefix.fish; do
    "$rkefix" completions "${pair%%:*}" | install -D -m 644 /dev/stdin "$share/${pair#*:}"
done
install -D -m 644 LICENSE "$share/doc/rkefix/copyright"
cp -r README.md docs playbooks inventory.example.yaml "$share/doc/rkefix/"

# The project has no address of its own, so whoever builds the package maintains it.
name=${DEBFULLNAME:-$(git config user.name 2>/dev/null || true)}
address=${DEBEMAIL:-$(git config user.email 2>/dev/null || true)}
install -D -m 644 /dev/stdin "$root/DEBIAN/control" <<CONTROL
Package: rkefix
Version: $("$rkefix" --version | cut -d' ' -f2)
Architecture: $(dpkg --print-architecture)
Maintainer: ${name:-$(id -un)} <${address:-$(id -un)@$(uname -n)}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: openssh-client
Section: admin
Priority: optional
Description: diagnoses and repairs Rancher, RKE2 and k3s nodes over SSH
 rkefix names the cause, shows the diff, repairs without losing quorum,
 proves the repair and can undo it.
CONTROL
dpkg-deb --root-owner-group --build "$root" target/debian
