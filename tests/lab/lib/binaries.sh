# shellcheck shell=bash
# Kubernetes, etcd and Helm, from conda-forge if there is a client for it, else from their projects.

CONDA_PACKAGES=(kubernetes-server=1.34 kubernetes-client=1.34 etcd kubernetes-helm)
KUBERNETES_URL=https://dl.k8s.io/v1.34.3/kubernetes-server-linux-amd64.tar.gz
KUBERNETES_SHA512=6dacc62cf3def4873c680bd308fa88eb0ee857e4ca4e19723921172f7e6d4f7f774ea7742d59fa051807856896affb4fe86e55fc2612e2c3f729e5e10cde3200
ETCD_URL=https://github.com/etcd-io/etcd/releases/download/v3.5.21/etcd-v3.5.21-linux-amd64.tar.gz
ETCD_SHA256=adddda4b06718e68671ffabff2f8cee48488ba61ad82900e639d108f2148501c
HELM_URL=https://get.helm.sh/helm-v3.18.4-linux-amd64.tar.gz
HELM_SHA256=f8180838c23d7c7d797b208861fecb591d9ce1690d8704ed1e4cb8e2add966c1

# Sets BINARIES to a folder that holds the programs.
ensure_binaries() {
    local prefix client
    prefix=$CACHE/kubernetes-$(echo "${CONDA_PACKAGES[*]} $KUBERNETES_URL $ETCD_URL $HELM_URL" | digest)
    BINARIES=$prefix/bin
    [[ ! -e $prefix/complete ]] || return 0
    rm -rf "$CACHE"/kubernetes-*
    if client=$(type -P micromamba || type -P mamba || type -P conda); then
        say "installing Kubernetes and etcd with ${client##*/} (once)"
        "$client" create -y -p "$prefix" --override-channels -c conda-forge "${CONDA_PACKAGES[@]}" \
            >"$CACHE/conda.log" 2>&1 </dev/null || die "$client failed: $(tail -n 5 "$CACHE/conda.log")"
    else
        [[ $(uname -m) == x86_64 ]] || die "only x86_64 downloads are pinned; put micromamba on PATH"
        mkdir -p "$BINARIES"
        unpack_release "$KUBERNETES_URL" sha512sum "$KUBERNETES_SHA512" \
            kube-apiserver kube-controller-manager kube-scheduler kubectl kubelet
        unpack_release "$ETCD_URL" sha256sum "$ETCD_SHA256" etcd etcdctl
        unpack_release "$HELM_URL" sha256sum "$HELM_SHA256" helm
    fi
    touch "$prefix/complete"
}

# unpack_release URL SUM_TOOL SUM PROGRAM...
unpack_release() {
    local url=$1 tool=$2 sum=$3 archive=$BINARIES/../download.tar.gz
    shift 3
    say "downloading $url (once)"
    curl --fail --silent --show-error --location --retry 3 --output "$archive" "$url"
    "$tool" --check --status <<<"$sum  $archive" || die "$url does not match its pinned checksum"
    tar -xzf "$archive" -C "$BINARIES" --no-same-owner --no-anchored --transform 's,.*/,,' "$@"
    rm "$archive"
}
