#!/usr/bin/env bash
# Installs the committed rkefix in each of the three ways, and has each copy repair the lab from outside the checkout.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
lab=$checkout/tests/lab/lab
scratch=$(mktemp -d)
trap '"$lab" down; rm -rf "$scratch"' EXIT

"$checkout/packaging/deb.sh"
cd "$scratch"
# Sharing the checkout's build directory saves compiling the dependencies twice more.
cargo install --locked --target-dir "$checkout/target" --root path --path "$checkout"
cargo clean --release --package rkefix --manifest-path "$checkout/Cargo.toml"
cargo install --locked --target-dir "$checkout/target" --root git --git "file://$checkout" rkefix
mkdir -p deb/database
dpkg --root deb --admindir deb/database --log /dev/null --force-not-root --force-depends --install "$checkout"/target/debian/*.deb
[[ $(ldd deb/usr/bin/rkefix 2>&1) != *.so* ]]

inventory=$("$lab" up --servers 1)
for rkefix in path/bin/rkefix git/bin/rkefix deb/usr/bin/rkefix; do
    "$lab" break expired-certs
    "$rkefix" apply cert-rotate -i "$inventory" </dev/null | tail -n 1
    "$rkefix" certs -i "$inventory" | tail -n 1
done
