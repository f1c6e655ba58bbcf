# shellcheck shell=bash
# Summary: a bare host, new-1, appears in the inventory

if [[ -e $NODES/new-1 ]]; then
    cgroup_remove new-1
    rm -rf --one-file-system "$NODES/new-1"
    sed -i '/^new-1,/d' "$ACCESS/known_hosts"
fi
node_define new-1 bare 31
node_prepare new-1
standin_mount new-1
inventory_write
node_boot new-1
