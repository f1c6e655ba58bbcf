# shellcheck shell=bash
# What the certificate faults share.

# expire NAME WHAT [OPTION...]: see standin/expire.py.
expire() { on "$1" /opt/standin/bin/expire "$2" "$DATA_DIR" "${@:3}"; }

await_expired_port() { wait_for 90 "port $2 of $1 to serve an expired certificate" serves_expired "$1" "$2"; }

# A component that is still starting has yet to issue its pair, or to watch it.
await_components() {
    local pair
    for pair in "${COMPONENTS[@]}"; do
        wait_for 90 "${pair%:*} on $1" on "$1" curl -fsSk --max-time 3 "https://127.0.0.1:${pair#*:}/healthz"
    done
}

await_expired_components() {
    local pair
    for pair in "${COMPONENTS[@]}"; do
        await_expired_port "$1" "${pair#*:}"
    done
}
