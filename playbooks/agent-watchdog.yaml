name: agent-watchdog
description: Restore cluster-agent-fix's stopgaps whenever Rancher reverts them, until the server is fixed.

inputs:
  watchdog_state: {choices: [present, absent], default: present, description: Install or remove it}
  ca_checksum: {default: null, description: "The --ca-checksum of Rancher's registration command"}
  rancher_ca_file: {default: null, description: "A local file with the CA of Rancher's certificate"}

vars:
  home: /etc/rkefix-agent-watchdog
  unit: /etc/systemd/system/rkefix-agent-watchdog

when: node.control_plane

steps:
  - include: parts/install-watchdog.yaml
    when: watchdog_state == 'present'

  - name: Set the timer
    service:
      name: rkefix-agent-watchdog.timer
      state: "{{ 'started' if watchdog_state == 'present' else 'stopped' }}"
      enabled: "{{ watchdog_state == 'present' }}"

  - name: Remove the watchdog
    file: {path: "{{ item }}", state: absent}
    loop: ["{{ unit }}.timer", "{{ unit }}.service", "{{ home }}"]
    when: watchdog_state == 'absent'
    notify: Reload systemd

handlers:
  - name: Reload systemd
    command: {run: [systemctl, daemon-reload], always: true, touches: []}
