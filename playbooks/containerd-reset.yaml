name: containerd-reset
description: Move containerd's damaged state aside, where the node can get its images again.

inputs:
  containerd_force:
    type: boolean
    default: false
    description: Also where containerd's log shows no damage to its database, as when layers are missing
  containerd_lose_images: {type: list, default: [], description: Images that may be lost although nothing has a copy}
  containerd_trust_archives:
    type: boolean
    default: false
    description: Rely on archives that the node's tar cannot read, such as .zst without zstd
  restart_timeout:
    type: duration
    default: 10m
    description: How long a restarted node may take to become healthy

vars:
  containerd_resets: "{{ state.damaged or containerd_force }}"

when: node.distribution

rollout: {batch: 1}

on_failure: keep

steps:
  - name: Look for damage
    containerd_check:
    register: state

  - name: List the images of the node's pods
    query:
      run:
        - kubectl
        - get
        - pods
        - --all-namespaces
        - --cache-dir=/dev/null
        - --request-timeout=20s
        - --field-selector=spec.nodeName={{ node.name }},status.phase!=Succeeded,status.phase!=Failed
        - --output=jsonpath={.items[*].spec['containers','initContainers'][*].image}
      tools: true
      ok_codes: [0, 1]
    delegate_to: "@control-plane"
    when: containerd_resets and node.name
    register: pods

  - name: Say so if the API does not answer
    assert:
      that: pods.code == 0
      warn: true
      message: The API does not answer, so only the images of {{ node.product }} itself are checked.
    when: containerd_resets and node.name

  - name: Check that the images can be had again
    image_sources:
      images: "{{ pods.stdout | default('') | split }}"
      except: "{{ containerd_lose_images }}"
      trust_archives: "{{ containerd_trust_archives }}"
    when: containerd_resets

  - name: Check the space, since moving the state frees none
    disk_space: ["{{ node.data_dir }}/agent/containerd"]
    when: containerd_resets

  - name: Stop the pods and move the state aside
    containerd_move_state:
    when: containerd_resets

  - name: Start {{ node.product }}
    rke2_start:
    when: containerd_resets or state.interrupted
    timeout: "{{ restart_timeout }}"

verify:
  - name: The node is healthy
    rke2_health:
    timeout: "{{ restart_timeout }}"

  - name: The cluster sees it Ready
    node_ready:
    timeout: "{{ restart_timeout }}"
