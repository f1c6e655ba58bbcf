name: agent-install
description: Register a host with Rancher, and verify all that runs on it.

inputs:
  rancher_url: {type: url, description: "Rancher's server-url"}
  rancher_token: {secret: true, description: "The cluster's registration token"}
  rancher_roles: {type: list, description: "Any of etcd, controlplane and worker"}
  rancher_labels: {type: list, default: [], description: "Node labels, as key=value"}
  rancher_taints: {type: list, default: [], description: "Node taints, as key=value:Effect"}
  rancher_node_name: {default: null, description: "The node's name; by default its host name"}
  rancher_address: {default: null, description: Its public address or interface}
  rancher_internal_address: {default: null, description: Its internal address or interface}
  ca_checksum: {default: null, description: "The --ca-checksum of Rancher's registration command"}
  rancher_ca_file: {default: null, description: "A local file with the CA of Rancher's certificate"}
  rancher_script_checksum: {default: null, description: The SHA-256 of install.sh}
  rancher_binary_checksum: {default: null, description: The SHA-256 of rancher-system-agent}
  rancher_trust_system_store:
    type: boolean
    default: false
    description: If cacerts is empty, add the CA to the host's trust store and let the agent use that store
  install_timeout: {type: duration, default: 10m, description: How long the installer may take}

vars:
  staging: /var/lib/rancher/agent-install
  system_store: "{{ rancher.state == 'empty' and rancher_trust_system_store }}"

steps:
  - name: See whether the node is registered
    rancher_agent: "{{ rancher_url }}"
    register: agent

  - include: parts/install-system-agent.yaml
    when: not agent.registered

verify:
  - name: The agent is connected
    rancher_agent: {url: "{{ rancher_url }}", require: true}
    when: not agent.registered
