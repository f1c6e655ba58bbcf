# shellcheck shell=bash
# Summary: http-registry, and the last server has lost etcd's image and cannot finish starting

awaits_etcd() {
    local run
    run=$(on "$1" systemctl show --value -p InvocationID rke2-server)
    on "$1" journalctl "_SYSTEMD_INVOCATION_ID=$run" | grep -F 'Pod for etcd not synced'
}

# shellcheck source=/dev/null
source "$LAB/faults/http-registry.sh"

server=$(nodes servers | tail -n 1)
if has_etcd_image "$server"; then
    crictl_on "$server" rmi "$REGISTRY/rancher/hardened-etcd:lab" >/dev/null
    # The marker makes the next start remove the control plane's pods.
    on "$server" touch "$DATA_DIR/force-restart"
    rke2_restart "$server"
fi
wait_for 60 "$server to wait for etcd" awaits_etcd "$server"
wait_for 60 "the pull of etcd's image to fail" on "$server" \
    grep -q 'hardened-etcd.*server gave HTTP response' "$DATA_DIR/agent/containerd/containerd.log"
for other in $(nodes servers); do
    [[ $other == "$server" ]] || await_server "$other"
done
