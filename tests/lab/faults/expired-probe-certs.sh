# shellcheck shell=bash
# Summary: only the scheduler's and controller-manager's serving certificates have expired

expire_components() {
    # Where everything has expired, these have too, and the components may be down.
    if has_expired_certs "$1"; then return; fi
    await_components "$1"
    expire "$1" components
    await_expired_components "$1"
}

mapfile -t servers < <(nodes servers)
for_each expire_components "${servers[@]}"
