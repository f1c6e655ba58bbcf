# shellcheck shell=bash
# What Rancher brings to a cluster: the system agent with its plan, and two Deployments.

REGISTRIES_FILE=/etc/rancher/rke2/registries.yaml
RANCHER_DROP_IN=/etc/rancher/rke2/config.yaml.d/50-rancher.yaml
# NAMESPACE:NAME:LABEL:CONTAINER:DNS_POLICY
WORKLOADS=(
    kube-system:rke2-coredns-rke2-coredns:k8s-app=kube-dns:coredns:Default
    cattle-system:cattle-cluster-agent:app=cattle-cluster-agent:cluster-register:ClusterFirst
)

working_registries() {
    local name mirrors=
    for name in "$REGISTRY" docker.io quay.io registry.k8s.io; do
        mirrors+="${mirrors:+,}\"$name\":{\"endpoint\":[\"http://$REGISTRY\"]}"
    done
    printf '{"configs":{"%s":{"auth":{"username":"%s","password":"%s"}}},"mirrors":{%s}}' \
        "$REGISTRY" "$REGISTRY_USERNAME" "$REGISTRY_PASSWORD" "$mirrors"
}

# rancher_plan NAME REGISTRIES
rancher_plan() {
    printf '{"files":[{"content":"%s","path":"%s"},{"content":"%s","path":"%s"}]}' \
        "$(rancher_config "$1" "${1%-*}" | base64 -w0)" "$RANCHER_DROP_IN" \
        "$(printf %s "$2" | base64 -w0)" "$REGISTRIES_FILE"
}

system_agent_install() {
    local node=$1 unit=/etc/systemd/system/rancher-system-agent.service
    node_file "$node" "$unit" <"$LAB/files/${unit##*/}"
    node_enable "$node" "$unit"
    standin_program "$node" system_agent /usr/local/bin/rancher-system-agent
    rancher_plan "$node" "$(working_registries)" | node_file "$node" /opt/standin/plan.json 600
    # RKE2 starts beside the agent, not after it, so it must find the plan's files in place.
    rancher_config "$node" "${node%-*}" | node_file "$node" "$RANCHER_DROP_IN" 600
    working_registries | node_file "$node" "$REGISTRIES_FILE" 600
}

# deliver_registries NAME REGISTRIES: changes the plan of a running node.
deliver_registries() {
    rancher_plan "$1" "$2" | on "$1" tee /opt/standin/plan.json >/dev/null
    on "$1" systemctl restart rancher-system-agent
    wait_for 30 "the new plan on $1" on "$1" grep -qxF "$2" "$REGISTRIES_FILE"
}

workload_manifests() {
    local workload namespace name label container policy
    printf 'apiVersion: v1\nkind: Namespace\nmetadata: {name: cattle-system}\n'
    for workload in "${WORKLOADS[@]}"; do
        IFS=: read -r namespace name label container policy <<<"$workload"
        sed "s/@NAMESPACE@/$namespace/; s/@NAME@/$name/; s/@LABEL@/${label/=/: }/; s/@CONTAINER@/$container/; s/@POLICY@/$policy/" \
            "$LAB/files/deployment.yaml.in"
    done
}

workloads_create() { workload_manifests | kubectl_on server-1 apply --server-side --validate=false -f -; }

# each_workload FUNCTION: runs FUNCTION NAMESPACE NAME LABEL for each Deployment.
each_workload() {
    local workload namespace name label
    for workload in "${WORKLOADS[@]}"; do
        IFS=: read -r namespace name label _ <<<"$workload"
        "$1" "$namespace" "$name" "$label"
    done
}

await_workload() { wait_for 90 "a pod of $2" kubectl_on server-1 -n "$1" exec "deploy/$2" -- true; }
