#!/usr/bin/env bash
# Boots the lab, lets its certificates expire, finds that out, and repairs it. The argument is the rkefix binary.
set -euo pipefail

rkefix=$1
lab=$(dirname "$0")/lab/lab
trap '"$lab" down' EXIT

# show STATUS ARGUMENT...: runs rkefix as an operator would, and stops the demo unless it exits with STATUS.
show() {
    local status=0
    printf '\n$ rkefix %s -i hosts.yaml\n' "${*:2}"
    "$rkefix" "${@:2}" -i "$inventory" </dev/null || status=$?
    ((status == $1)) || { echo "demo: rkefix exited with $status, not $1" >&2 && exit 1; }
}

inventory=$("$lab" up)
"$lab" break expired-certs
show 3 doctor
show 0 apply playbooks/cert-rotate.yaml --dry-run
show 0 apply playbooks/cert-rotate.yaml
show 0 apply playbooks/cert-rotate.yaml --fail-on-change
show 0 doctor
