#!/bin/sh
# The workload as one script, as a careful operator would batch it by hand. It has no preview, lock or journal, and
# flushes nothing.
set -eu
umask 022
mkdir -p /srv/bench/conf.d
cd /srv/bench
for item in 0 1 2 3 4 5 6 7 8 9; do
    worker=0
    {
        echo "# Settings $item of example"
        while [ $worker -lt 20 ]; do
            echo "worker.$worker.port = $((8000 + item * 20 + worker))"
            worker=$((worker + 1))
        done
    } >"conf.d/$item.conf"
done
for item in 0 1 2 3; do
    grep -qs "^KEY$item=on$" ./env || echo "KEY$item=on" >>./env
done
systemctl start ssh systemd-journald
uname -r
id -u
