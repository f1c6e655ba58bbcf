# Either copy of the supervisor's certificate restores the other, so both must go. Names that the supervisor learned
# at run time are lost unless they are listed under tls-san.
- name: "Fallback: delete the rke2-serving secret"
  command:
    run: ["{{ node.data_dir }}/bin/kubectl", --kubeconfig, "{{ node.config_dir }}/rke2.yaml",
          -n, kube-system, delete, secret, rke2-serving, --ignore-not-found]
    always: true
    touches: []
  when: node.control_plane
  retries: 5

- name: "Fallback: discard its local copy"
  rke2_discard: {certificates: "{{ node.data_dir }}/server/tls/dynamic-cert.json"}

- name: "Fallback: restart RKE2 again"
  rke2_restart: {renews_certificates: true}
  timeout: "{{ restart_timeout }}"
