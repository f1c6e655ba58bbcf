#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the build and the tests lack, and ruff under target/tools.
# The lab installs its own. Arguments add more, each as PROGRAM:PACKAGE.
set -euo pipefail

RUFF_VERSION=0.17.8
tools=$(dirname "$0")/../target/tools

missing=()
for pair in cc:build-essential busybox:busybox dash:dash jq:jq pgrep:procps script:bsdutils shellcheck:shellcheck ssh:openssh-client "$@"; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)

if ((${#missing[@]})); then
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    echo "installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq || echo "an apt source failed; going on with the others" >&2
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
fi

if [[ $("$tools/bin/ruff" --version 2>/dev/null) != "ruff $RUFF_VERSION" ]]; then
    echo "installing ruff $RUFF_VERSION" >&2
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check "ruff==$RUFF_VERSION"
fi
