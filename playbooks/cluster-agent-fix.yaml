name: cluster-agent-fix
description: Reconnect a cluster agent that does not trust Rancher's CA.

inputs:
  ca_checksum: {default: null, description: "The --ca-checksum of Rancher's registration command"}
  rancher_ca_file: {default: null, description: "A local file with the CA of Rancher's certificate"}
  disable_agent_patchers:
    type: boolean
    default: false
    description: Disable hand-made timers and cron jobs that patch the agent
  upgrader_without_strict_verify:
    type: boolean
    default: false
    description: Set STRICT_VERIFY=false in the system-agent-upgrader Plans
  rancher_cluster_id:
    default: null
    description: Put this into the empty namespace of the cattle-credentials secrets
  agent_steady_for:
    type: duration
    default: 60s
    description: How long the agent must stay connected; a tunnel that hangs takes most of a minute to fail
  agent_timeout: {type: duration, default: 5m, description: How long the agent may take to connect}

vars:
  upgraders: [system-agent-upgrader, system-agent-upgrader-windows]
  checksum_variable: &checksum [{name: CATTLE_CA_CHECKSUM, value: "{{ rancher.agent_checksum }}"}]
  # The agent crashes on a mounted CA as soon as it has a checksum, so both change in one patch.
  add_mount: "{{ rancher.state == 'empty' and not agent.ca_volume }}"
  drop_mount: "{{ rancher.state != 'empty' and agent.ca_volume is not none }}"
  dropped: "{{ [{'name': agent.ca_volume, '$patch': 'delete'}] if drop_mount else none }}"
  ca_volume: [{name: rancher-server-ca, configMap: {name: rancher-server-ca}}]
  ca_mount:
    - {name: rancher-server-ca, mountPath: /etc/kubernetes/ssl/certs/serverca, subPath: "{{ agent.ca_key }}", readOnly: true}

when: node.control_plane

steps:
  - include: parts/authenticate-rancher.yaml

  - name: Look for hand-made workarounds
    agent_patchers:
    register: patchers

  - name: Report them
    note:
      warn: true
      text: |
        {{ (patchers.timers + patchers.cron_jobs | map(attribute='path') | list) | join(', ') }} patches the cluster agent, and would undo this repair.
        disable_agent_patchers=true disables it.
    when: (patchers.timers or patchers.cron_jobs) and not disable_agent_patchers

  - name: Disable the timers that patch the agent
    service: {name: "{{ item }}", state: stopped, enabled: false}
    loop: "{{ patchers.timers }}"
    when: disable_agent_patchers

  - name: Remove the cron jobs that patch the agent
    line: {path: "{{ item.path }}", line: "{{ item.line }}", state: absent}
    loop: "{{ patchers.cron_jobs }}"
    when: disable_agent_patchers

  - name: Find the upgrader's Plans
    kube_get: {resource: plans.upgrade.cattle.io, namespace: cattle-system}
    when: upgrader_without_strict_verify
    register: plans

  - name: Report the fault on the server
    note:
      warn: true
      text: |
        Rancher's cacerts setting {{ 'is empty' if rancher.state == 'empty' else 'ends in a newline' }}, so this is a stopgap, and system-agent-upgrader keeps failing.
        rkefix apply rancher-ca cures it; until then agent-watchdog restores the stopgap when Rancher reverts it.
    when: rancher.state != 'normal'

  - name: Store the CA for the agent
    kube:
      resource: configmap
      namespace: cattle-system
      name: rancher-server-ca
      definition: {apiVersion: v1, kind: ConfigMap, data: {"{{ agent.ca_key }}": "{{ rancher.ca }}"}}
    when: rancher.state == 'empty'
    once: true

  - name: Set the agent's checksum and CA
    kube:
      resource: deployment
      namespace: cattle-system
      name: cattle-cluster-agent
      patch_type: by_name
      patch:
        spec:
          template:
            spec:
              volumes: "{{ ca_volume if add_mount else dropped }}"
              containers:
                - {name: cluster-register, env: *checksum, volumeMounts: "{{ ca_mount if add_mount else dropped }}"}
    once: true

  # One server patches it. A manifest that changed first would be applied with the mount still in place.
  - name: Wait for the Deployment
    cluster_agent: {checksum: "{{ rancher.agent_checksum }}"}
    timeout: 2m

  # The next start of any server applies its own copy over the Deployment.
  - name: Set the checksum in this server's manifest
    yaml:
      path: "{{ agent.manifest }}"
      document: {kind: Deployment, metadata: {name: cattle-cluster-agent}}
      by_name: true
      merge: {spec: {template: {spec: {containers: [{name: cluster-register, env: *checksum}]}}}}
    when: agent.manifest

  - name: Remove the stored CA
    kube: {resource: configmap, namespace: cattle-system, name: rancher-server-ca, state: absent}
    when: drop_mount
    once: true

  - name: Fill in the credentials' namespace
    kube:
      resource: secret
      namespace: cattle-system
      name: "{{ item }}"
      patch: {data: {namespace: "{{ rancher_cluster_id | b64encode }}"}}
    loop: "{{ agent.without_namespace }}"
    when: rancher_cluster_id
    once: true

  - name: Turn strict verification off for the upgrader
    kube:
      resource: plans.upgrade.cattle.io
      namespace: cattle-system
      name: "{{ item }}"
      patch_type: by_name
      patch: {spec: {upgrade: {envs: [{name: STRICT_VERIFY, value: "false"}]}}}
    loop: "{{ plans.objects | map(attribute='metadata.name') | select('in', upgraders) | list }}"
    when: upgrader_without_strict_verify
    once: true

  - name: Say what that means
    note: {warn: true, text: "The upgrader now lets every node's agent trust all CAs of its host."}
    when: upgrader_without_strict_verify

  # The upgrader takes its checksum from the agent. Until the server is sound, new failures would only replace these.
  - name: Clean up the upgrader's failed pods
    kube:
      resource: pods
      namespace: cattle-system
      selector: upgrade.cattle.io/plan in ({{ upgraders | join(',') }})
      field_selector: status.phase=Failed
      state: absent
    when: rancher.state == 'normal' or upgrader_without_strict_verify
    once: true

verify:
  - name: The agent is connected and steady
    cluster_agent: {steady_for: "{{ agent_steady_for }}"}
    timeout: "{{ agent_timeout }}"
