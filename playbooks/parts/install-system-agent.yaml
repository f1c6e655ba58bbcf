- name: Authenticate Rancher
  rancher_contact:
    url: "{{ rancher_url }}"
    checksum: "{{ ca_checksum }}"
    ca: "{{ rancher_ca_file }}"
    token: "{{ rancher_token }}"
  register: rancher

- name: Check the installer
  rancher_script:
    url: "{{ rancher_url }}"
    ca: "{{ rancher.ca }}"
    ca_checksum: "{{ rancher.checksum }}"
    sha256: "{{ rancher_script_checksum }}"
  register: script

- name: Check that the agent could trust Rancher
  assert:
    that:
      - rancher.state != 'untrusted'
      - rancher.state != 'empty' or system_store or not (script.strict or rancher.ca)
    message: |
      Rancher's cacerts setting is {{ rancher.state }}{{ ' in strict mode' if script.strict else '' }}, so its agents cannot verify it.
      The lasting fix is to give Rancher its CA: rkefix apply rancher-ca.
      While it is empty, rancher_trust_system_store=true installs the agent on the host's own trust store.

- name: Find the architecture
  query: [uname, -m]
  register: machine

# Fetched again, and held to the hash of what was checked.
- name: Fetch the installer
  download:
    url: "{{ rancher_url }}/system-agent-install.sh"
    ca: "{{ rancher.ca }}"
    sha256: "{{ script.sha256 }}"
    path: "{{ staging }}/install.sh"
    mode: "0600"

# The installer itself would put a bad binary in place before it checked it, and older ones do not check at all.
- name: Fetch the agent
  download:
    url: "{{ rancher_url }}/assets/rancher-system-agent-{{ 'arm64' if machine.stdout == 'aarch64' else 'amd64' }}"
    ca: "{{ rancher.ca }}"
    sha256: "{{ rancher_binary_checksum }}"
    path: "{{ staging }}/rancher-system-agent"
    mode: "0755"
  when: rancher_binary_checksum

- name: Add the CA to the host's trust store
  ca_trust: {name: rancher, pem: "{{ rancher.ca }}"}
  when: system_store and rancher.ca

# The installer and the upgrader rewrite the unit and its .env file, but never this one.
- name: Let the agent use that store
  line: {path: /etc/default/rancher-system-agent, match: ^CATTLE_AGENT_STRICT_VERIFY=, line: CATTLE_AGENT_STRICT_VERIFY=false}
  when: system_store and script.strict

- name: Say what that means
  note:
    warn: true
    text: This agent trusts every CA of the host, and Rancher's upgrader will keep failing until cacerts is set.
  when: system_store and script.strict

- name: Run the installer
  rancher_install:
    script: "{{ staging }}/install.sh"
    binary: "{{ staging ~ '/rancher-system-agent' if rancher_binary_checksum else none }}"
    url: "{{ rancher_url }}"
    token: "{{ rancher_token }}"
    ca_checksum: "{{ rancher.checksum }}"
    system_store: "{{ system_store }}"
    roles: "{{ rancher_roles }}"
    labels: "{{ rancher_labels }}"
    taints: "{{ rancher_taints }}"
    node_name: "{{ rancher_node_name }}"
    address: "{{ rancher_address }}"
    internal_address: "{{ rancher_internal_address }}"
  timeout: "{{ install_timeout }}"
