#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the build and the tests lack. The lab installs its own.
set -euo pipefail

missing=()
for pair in cc:build-essential busybox:busybox dash:dash jq:jq pgrep:procps script:bsdutils shellcheck:shellcheck ssh:openssh-client; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq || echo "an apt source failed; going on with the others" >&2
"${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
