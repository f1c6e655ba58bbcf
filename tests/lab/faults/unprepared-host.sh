# shellcheck shell=bash
# Summary: forwarding is off on agent-1, and no file turns it on at boot

on agent-1 find /etc/sysctl.conf /etc/sysctl.d -type f -exec sed -i -E '/^[^#]*net.ipv4.(ip_forward|conf.*forwarding)/d' {} +
on agent-1 sysctl -qw net.ipv4.conf.all.forwarding=0 net.ipv4.conf.default.forwarding=0
