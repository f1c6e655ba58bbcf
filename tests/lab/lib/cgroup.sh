# shellcheck shell=bash
# Every process of a node lives under rkefix-lab/NODE, which is how the lab finds and ends them.

# The hierarchies that systemd uses, the unified one first.
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    CGROUPS=(/sys/fs/cgroup/rkefix-lab)
else
    CGROUPS=(/sys/fs/cgroup/{unified,systemd}/rkefix-lab)
fi

# Moves the calling subshell into a node's cgroup.
cgroup_enter() {
    local root
    for root in "${CGROUPS[@]}"; do
        mkdir -p "$root/$1"
        echo "$BASHPID" >"$root/$1/cgroup.procs"
    done
}

# Kills and removes a node's cgroup, or with no argument the whole lab's.
cgroup_remove() {
    local root
    for root in "${CGROUPS[@]}"; do
        wait_for 60 "the processes of $root/${1-} to end" cgroup_sweep "$root/${1-}"
    done
}

cgroup_sweep() {
    [[ -d $1 ]] || return 0
    if [[ -e $1/cgroup.kill ]]; then
        echo 1 >"$1/cgroup.kill"
    else
        find "$1" -name cgroup.procs -exec xargs -r -a {} kill -KILL \;
    fi
    find "$1" -depth -type d -exec rmdir {} +
}

# Prints the process ID of a node's systemd.
init_pid() {
    local procs=${CGROUPS[0]}/$1/payload/init.scope/cgroup.procs pid
    [[ -e $procs ]] || return 1
    while read -r pid; do
        if grep -qs '^NSpid:.*\s1$' "/proc/$pid/status"; then
            echo "$pid"
            return
        fi
    done <"$procs"
    return 1
}
