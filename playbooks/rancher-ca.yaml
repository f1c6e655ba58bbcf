name: rancher-ca
description: Give Rancher its CA, so that it hands out a checksum that its agents can verify.

# Usually `connection: local`, since the management cluster often has no SSH.
hosts: management

inputs:
  rancher_url: {type: url, description: "Rancher's server-url"}
  rancher_ca_file: {description: "A local file with the CA of Rancher's certificate, intermediates first"}
  rancher_chart: {description: "The chart that Rancher was installed from, such as rancher-stable/rancher"}
  kubeconfig: {description: "The management cluster's kubeconfig, on that host"}
  rancher_release: {default: rancher, description: The Helm release}
  rancher_namespace: {default: cattle-system, description: Its namespace}
  helm_binary: {default: helm, description: Helm 3.13 or later}
  kubectl_binary: {default: kubectl, description: kubectl}

steps:
  - name: Check that the CA signs what Rancher serves
    rancher_contact: {url: "{{ rancher_url }}", ca: "{{ rancher_ca_file }}"}
    register: rancher

  - name: Store it as tls-ca
    kube:
      kubectl: "{{ kubectl_binary }}"
      kubeconfig: "{{ kubeconfig }}"
      resource: secret
      namespace: "{{ rancher_namespace }}"
      name: tls-ca
      definition: {apiVersion: v1, kind: Secret, data: {cacerts.pem: "{{ rancher.ca | b64encode }}"}}
    register: secret
    notify: What remains

  - name: Set privateCA
    helm_values:
      helm: "{{ helm_binary }}"
      kubeconfig: "{{ kubeconfig }}"
      release: "{{ rancher_release }}"
      namespace: "{{ rancher_namespace }}"
      chart: "{{ rancher_chart }}"
      merge: {privateCA: true}
    register: release
    notify: What remains

  # Rancher reads the secret, and trims the setting, only when it starts.
  - name: Restart Rancher
    command:
      run: >-
        {{ kubectl_binary | quote }} -n {{ rancher_namespace | quote }} rollout restart deployment {{ rancher_release | quote }}
        --kubeconfig {{ '~/' ~ kubeconfig[2:] | quote if kubeconfig is startingwith('~/') else kubeconfig | quote }}
      always: true
      touches: []
    when: (secret.changed or rancher.state != 'normal') and not release.changed
    notify: What remains

handlers:
  - name: What remains
    note: |
      For each downstream cluster:
      - If it is connected, annotate its clusters.management.cattle.io object with io.cattle.agent.force.deploy=true.
      - If it is not, or has a stopgap, run rkefix apply cluster-agent-fix on it.
      - Force-update it under Continuous Delivery (Fleet). Its system agents follow through the upgrader.

verify:
  - name: Rancher hands out the CA
    rancher_contact: {url: "{{ rancher_url }}", ca: "{{ rancher_ca_file }}", require: true}
