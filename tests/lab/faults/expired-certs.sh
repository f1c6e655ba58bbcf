# shellcheck shell=bash
# Summary: every certificate but the authorities has expired, and nothing has restarted yet

expire_server() {
    expire "$1" server <<<"$secret"
    on "$1" systemctl kill --kill-whom=main --signal=USR1 rke2-server
    await_expired_port "$1" 9345
    await_expired_port "$1" 6443
    await_expired_components "$1"
}

expire_agent() {
    on server-1 tar -cf - -C "$DATA_DIR/server" tls | on "$1" tar -xf - -C /opt/standin
    expire "$1" agent --authorities /opt/standin/tls
    on "$1" rm -r /opt/standin/tls
}

mapfile -t servers < <(nodes servers)
mapfile -t agents < <(nodes agents)

# The secret goes first, through any server whose API can still be used.
for server in "${servers[@]}"; do
    if ! has_expired_certs "$server"; then
        await_components "$server"
        wait_for 60 "rke2-server on $server" on "$server" systemctl is-active rke2-server
        through=$server
    fi
done
if [[ -n ${through-} ]]; then
    secret=$(expire "$through" secret)
    for_each expire_server "${servers[@]}"
fi
for_each expire_agent "${agents[@]}"
