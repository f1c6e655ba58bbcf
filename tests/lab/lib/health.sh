# shellcheck shell=bash
# Checks that tell a healthy node from a broken one. Each takes a node's name.

etcd_health() { on "$1" curl -sS --max-time 8 http://127.0.0.1:2381/health; }

etcd_is_healthy() { [[ $(etcd_health "$1") == *'"health":"true"'* ]]; }

# Probes the controller-manager and the scheduler as Rancher does, trusting their own files.
components_are_healthy() {
    local pair
    for pair in "${COMPONENTS[@]}"; do
        on "$1" curl -fsS --max-time 3 --cacert "$DATA_DIR/server/tls/${pair%:*}/${pair%:*}.crt" \
            "https://127.0.0.1:${pair#*:}/healthz" || return
    done
}

# serves_expired NAME PORT
serves_expired() {
    # shellcheck disable=SC2016  # the node's shell expands it
    [[ $(on "$1" sh -c 'timeout 5 openssl s_client -connect "127.0.0.1:$0" 2>/dev/null |
        openssl x509 -noout -checkend 0' "$2") == *"will expire"* ]]
}

has_expired_certs() { ! on "$1" openssl x509 -noout -checkend 0 -in "$DATA_DIR/server/tls/etcd/server-client.crt" >/dev/null; }

await_server() {
    wait_for 240 "rke2-server on $1" on "$1" systemctl is-active rke2-server
    wait_for 60 "etcd on $1" etcd_is_healthy "$1"
    wait_for 90 "the controller-manager and scheduler on $1" components_are_healthy "$1"
    wait_for 60 "the API server on $1" kubectl_on "$1" get --raw /readyz
}

await_agent() {
    local server
    wait_for 240 "rke2-agent on $1" on "$1" systemctl is-active rke2-agent
    for server in $(nodes servers); do
        wait_for 60 "$1 to learn of $server" \
            on "$1" grep -qF "\"$(node_address "$server"):9345\"" "$DATA_DIR/agent/etc/rke2-agent-load-balancer.json"
    done
}

await_cluster() {
    local node names=()
    for node in $(nodes servers); do
        await_server "$node"
        names+=("node/$node")
    done
    for node in $(nodes agents); do
        await_agent "$node"
        names+=("node/$node")
    done
    wait_for 90 "the nodes to be Ready" kubectl_on server-1 wait --for=condition=Ready --timeout=3s "${names[@]}"
    wait_for 60 "the controllers" kubectl_on server-1 get serviceaccount default
}
