# shellcheck shell=bash
# Locations and helpers that every part of the lab uses.

# shellcheck disable=SC2034  # read by the other libraries
{
    CACHE=/var/cache/rkefix-lab
    STATE=/var/lib/rkefix-lab
    NODES=$STATE/nodes
    ACCESS=$STATE/access
    INVENTORY=$ACCESS/inventory.yaml
}

say() { printf 'lab: [%3ds] %s\n' "$SECONDS" "$*" >&2; }

die() {
    printf 'lab: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints a short digest of stdin, for cache keys.
digest() { sha256sum | cut -c1-12; }

# wait_for SECONDS WHAT CMD...: polls until CMD succeeds, or dies with its last output.
wait_for() {
    local limit=$1 what=$2 start=$SECONDS output
    shift 2
    until output=$("$@" 2>&1 </dev/null); do
        ((SECONDS - start < limit)) || die "waited $limit s in vain for $what${output:+: $output}"
        sleep 0.3
    done
}

# for_each FUNCTION ITEM...: runs FUNCTION ITEM side by side, and fails if any run does.
for_each() {
    local function=$1 item pid pids=() status=0
    shift
    for item; do
        "$function" "$item" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || status=1
    done
    return "$status"
}
