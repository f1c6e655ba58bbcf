# shellcheck shell=bash
# Many hosts, for benchmarks.

command_hosts() {
    local number all
    [[ $1 =~ ^[1-9][0-9]?$ ]] || die "hosts takes a number from 1 to 99"
    start_afresh
    : >"$STATE/settings"
    access_create
    for ((number = 1; number <= $1; number++)); do
        node_define "$(printf 'host-%02d' "$number")" bare $((100 + number))
    done
    mapfile -t all < <(nodes bare)
    for_each node_prepare "${all[@]}"
    ssh_config_write
    printf 'ssh: {config: ./ssh_config}\nhosts: [%s]\n' "$(IFS=, && echo "${all[*]}")" >"$INVENTORY"
    access_hand_over
    network_up
    for_each node_boot "${all[@]}"
    echo "$INVENTORY"
}

# Has one node's sshd answer at many addresses, from this machine and from the bare hosts, and prints them.
command_addresses() {
    local range=198.19.0.0/20 host number
    load_lab
    require_node "$1"
    if [[ ! $2 =~ ^[1-9][0-9]{0,3}$ ]] || (($2 > 4000)); then die "addresses takes a number from 1 to 4000"; fi
    ! ip -4 route show root "$range" | grep -qv "dev $UPLINK" || die "this machine already has a route into $range"
    on "$1" ip route replace local "$range" dev lo
    on "$1" sh -c 'echo MaxStartups 1000 >/etc/ssh/sshd_config.d/many.conf && systemctl restart ssh'
    ip route replace "$range" via "$(node_address "$1")"
    for host in $(nodes bare); do on "$host" ip route replace "$range" via "$(node_address "$1")"; done
    for ((number = 0; number < $2; number++)); do echo "198.19.$((number / 250)).$((number % 250 + 1))"; done
}
