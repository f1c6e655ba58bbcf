title: The control plane
rules:
  - id: control-plane-flag-invalid
    summary: A control plane component is given a flag or value that it does not accept
    specific: A control plane component does not accept --{flag} as given
    meaning: >-
      kube-apiserver-arg, kube-scheduler-arg and kube-controller-manager-arg are passed on unchecked. A typing error, or
      a flag that this release has removed, makes the component exit at once.
    confirm: Run `grep -rE -A5 'kube-.*-arg' {config}`, and compare it with the flag in the message.
    look_alike: The kubelet's flags come from kubelet-arg, and have their own finding.
    advice: >-
      Remove or correct {flag} under the kube-*-arg keys in {config}/config.yaml or its drop-ins. Then run `systemctl
      restart {unit}`, on one server at a time.
    log:
      - apiserver exited | scheduler exited | controller-manager exited & unknown flag | invalid argument " | bad flag syntax | flag needs an argument & !feature gate
      - 'unknown flag: --insecure-port | unknown flag: --insecure-bind-address | unknown flag: --service-account-api-audiences | unknown flag: --pod-eviction-timeout | unknown flag: --experimental-cluster-signing-duration | unknown flag: --experimental-encryption-provider-config | unknown flag: --policy-config-file | unknown flag: --kubelet-https & !kubelet flag'
    details:
      flag: '(?:unknown flag: |for "|argument: |syntax: )-+([\w.-]+)'
    blocks_start: true
    explains: [api-down, components-failing, control-plane-pod-crashing]
    fires:
      - |
        level=fatal msg="apiserver exited: unknown flag: --audit-log-maxag"
      - |
        level=fatal msg="controller-manager exited: invalid argument \"40\" for \"--node-monitor-grace-period\" flag: time: missing unit in duration"
      - |
        Error: unknown flag: --pod-eviction-timeout
    quiet:
      - |
        level=fatal msg="kubelet exited: failed to parse kubelet flag: unknown flag: --max-podz"

  - id: control-plane-feature-gate-invalid
    summary: A component is given a feature gate that this release does not accept
    specific: This release does not accept the setting of the feature gate {gate}
    meaning: >-
      A feature gate is locked when its feature becomes stable, and is removed a few releases later. A config that still
      sets it stops the component after an upgrade.
    confirm: Run `grep -r feature-gates {config}`.
    look_alike: A warning that a GA feature gate "will be removed in a future release" stops nothing yet.
    advice: >-
      Remove {gate} from every feature-gates argument in {config}/config.yaml and its drop-ins. Then run `systemctl
      restart {unit}`, on one server at a time.
    log:
      - unrecognized feature gate | cannot set feature gate & !kubelet | server.go | initial flags-based config
    details:
      gate: 'feature gate:? ([A-Z]\w+)'
    blocks_start: true
    explains: [api-down, components-failing, control-plane-pod-crashing]
    fires:
      - |
        Error: invalid argument "TTLAfterFinished=true" for "--feature-gates" flag: unrecognized feature gate: TTLAfterFinished
    quiet:
      - |
        W0304 10:00:01.100000       1 feature_gate.go:241] Setting GA feature gate ServerSideApply=true. It will be removed in a future release.

  - id: admission-plugin-unknown
    summary: The API server is told to use an admission plugin that it does not have
    specific: The API server does not have the admission plugin {plugin}
    meaning: >-
      The name is misspelt, or the plugin was removed, as PodSecurityPolicy was in Kubernetes 1.25. The API server exits
      at once.
    confirm: Run `grep -r admission-plugins {config}; systemctl cat {unit} | grep admission-plugins`.
    look_alike: A chart that still holds PodSecurityPolicy objects is helm-api-removed.
    advice: >-
      Remove {plugin} from the admission plugins in kube-apiserver-arg. Then run `systemctl restart {unit}`, on one
      server at a time.
    log:
      - admission-plugins plugin & is unknown
      - unknown admission plugin
    details:
      plugin: '(?:plugins plugin "|unknown admission plugin: )(\w+)'
    blocks_start: true
    explains: [api-down, control-plane-pod-crashing]
    fires:
      - |
        E0304 10:00:01.100000       1 run.go:74] "command failed" err="enable-admission-plugins plugin \"PodSecurityPolicy\" is unknown"
      - |
        Error: failed to initialize admission: unknown admission plugin: NodeRestrictions
    quiet:
      - |
        I0304 10:00:01.100000       1 plugins.go:157] Loaded 12 mutating admission controller(s) successfully in the following order: NamespaceLifecycle

  - id: admission-config-invalid
    summary: The API server cannot load its admission or Pod Security configuration
    meaning: >-
      The file is missing, is not valid, or uses an apiVersion that this release does not know. On RKE2 the API server
      runs in a pod, and sees only the files that are mounted into it.
    confirm: >-
      Run `grep -rE 'admission-control-config-file|pod-security-admission-config-file' {config}`, and read the file that
      it names.
    look_alike: Pods that a working Pod Security configuration refuses are pod-security-blocks-system-pods.
    advice: >-
      Put a valid file at that path on every server, and name it with pod-security-admission-config-file. Then run
      `systemctl restart {unit}`, on one server at a time.
    advice_k3s: >-
      Put a valid file at the path of admission-control-config-file on every server. Then run `systemctl restart
      {unit}`, on one server at a time.
    log:
      - failed to read plugin config | unable to read admission control configuration | couldn't init admission plugin
    blocks_start: true
    explains: [api-down, control-plane-pod-crashing]
    fires:
      - |
        Error: failed to initialize admission: couldn't init admission plugin "PodSecurity": no kind "PodSecurityConfiguration" is registered for version "pod-security.admission.config.k8s.io/v1alpha1"
    quiet:
      - |
        level=info msg="Running kube-apiserver --admission-control-config-file=/etc/rancher/rke2/rke2-pss.yaml"

  - id: audit-config-invalid
    summary: The API server cannot load its audit policy or open its audit log
    meaning: >-
      The policy file is missing, has no rules or is not valid, or the log cannot be written. The API server does not
      start without the auditing that it was asked for.
    confirm: Run `grep -r audit- {config}`, and check the files that it names.
    look_alike: >-
      "Unable to write" lines from a running API server concern single events, not its start.
    advice: >-
      Put a policy with apiVersion audit.k8s.io/v1 and at least one rule on every server, and check the folder of
      audit-log-path. Then run `systemctl restart {unit}`, on one server at a time.
    log:
      - 'loading audit policy file | loaded illegal policy with 0 rules | ensureLogFile: | initializing audit webhook'
    blocks_start: true
    explains: [api-down, control-plane-pod-crashing]
    fires:
      - |
        Error: loading audit policy file: failed decoding: no kind "Policy" is registered for version "audit.k8s.io/v1beta1": from file /etc/rancher/rke2/audit-policy.yaml
    quiet:
      - |
        level=info msg="Running kube-apiserver --audit-policy-file=/etc/rancher/rke2/audit-policy.yaml"

  - id: apiserver-auth-config-invalid
    summary: The API server's authentication or authorization settings are not valid
    meaning: >-
      The OIDC flags are incomplete, a config file cannot be loaded, or a file is combined with flags that it replaces.
      The API server exits at once.
    confirm: Run `grep -rE 'oidc-|authentication-|authorization-|anonymous-auth' {config}`.
    look_alike: >-
      An OIDC provider that is only unreachable does not stop the API server; that is oidc-provider-unreachable.
    advice: >-
      Correct the setting that the message names in kube-apiserver-arg, and use either the config file or the flags.
      Then run `systemctl restart {unit}`, on one server at a time.
    log:
      - invalid authentication configuration | failed to load authentication configuration | failed to load authorization configuration | oidc-issuer-url and oidc-client-id
      - authentication-config file and oidc-* flags are mutually exclusive | --authorization-config can not be specified when
    blocks_start: true
    explains: [api-down, control-plane-pod-crashing]
    fires:
      - |
        Error: invalid authentication configuration: jwt[0].issuer.url: Invalid value: "http://login.example.com": URL scheme must be https
      - |
        E0304 10:00:01.100000       1 run.go:72] "command failed" err="authentication-config file and oidc-* flags are mutually exclusive"
    quiet:
      - |
        level=info msg="Running kube-apiserver --oidc-issuer-url=https://login.example.com --oidc-client-id=kubernetes"

  - id: oidc-provider-unreachable
    summary: The API server cannot read its OIDC provider, so OIDC logins fail
    meaning: >-
      The API server fetches the issuer's discovery document, and tries again every ten seconds. Certificates and
      service accounts keep working.
    confirm: >-
      Run `grep -r oidc- {config}`, and fetch /.well-known/openid-configuration under the issuer's URL from this server.
    look_alike: A provider that runs in the cluster itself is unreachable for the first minutes of a start.
    advice: >-
      Make the issuer reachable from every server, set oidc-ca-file for a private CA, and make oidc-issuer-url equal the
      issuer that the provider reports.
    log:
      - 'oidc authenticator: initializing plugin'
    severity: warning
    error_if_lasting: true
    at_least: 3
    fades: true
    fresh_for: 60
    fires:
      - |
        E0304 10:00:01.100000       1 oidc.go:335] oidc authenticator: initializing plugin: oidc: issuer did not match the issuer returned by provider
    quiet:
      - |
        I0304 10:00:01.100000       1 oidc.go:290] OIDC: No x509 certificates provided, will use host's root CA set

  - id: secrets-not-decryptable
    summary: The API server lacks the key that some Secrets are encrypted with
    meaning: >-
      Encryption was turned off, a key rotation was left half done, or the servers have different key files. The API
      server cannot list Secrets, and may never become ready.
    confirm: >-
      Run `{program} secrets-encrypt status`, and `sha256sum {data}/server/cred/encryption-config.json` on each server.
    look_alike: The data is not corrupt, whatever the message says. It can be read again with the right key.
    advice: >-
      Save a copy of {data}/server/cred/encryption-config.json from every server, and do not rotate again. Turn
      secrets-encryption back on, or restart the servers that are behind, one at a time. If no server has the old key,
      restore a snapshot from before the change.
    log:
      - no matching prefix found & transform | secrets | storage | Internal error
      - no matching key was found for the provided | identity transformer tried to read encrypted data
      - invalid padding on input | message authentication failed & /registry/ | unable to transform key
    fades: true
    cluster_wide: true
    explains: [api-down, control-plane-pod-crashing]
    fires:
      - |
        E0304 10:00:01.100000       1 cacher.go:479] cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: unable to transform key "/registry/secrets/default/a": no matching prefix found; reinitializing...
      - |
        Error from server (InternalError): Internal error occurred: identity transformer tried to read encrypted data
      - |
        failed to list *core.Secret: unable to transform key "/registry/secrets/default/a": invalid padding on input
    quiet:
      - |
        level=fatal msg="starting kubernetes: preparing server: cipher: message authentication failed"

  - id: control-plane-pod-crashing
    summary: A control plane pod keeps crashing
    specific: The control plane pod {container} keeps crashing
    meaning: >-
      The kubelet has restarted the container so often that it now waits minutes between tries. The reason is in the
      container's own log, not in the journal.
    confirm: Run `crictl ps -a --name {container}`.
    look_alike: One or two restarts, with a back-off of seconds, are usual while etcd and the API server come up.
    advice: >-
      Run `crictl logs --tail 50 $(crictl ps -a -q --name {container} | head -1)`, and give that log to rkefix doctor.
      If several of these pods crash, begin with etcd and then kube-apiserver.
    log:
      - restarting failed container=etcd | restarting failed container=kube-apiserver | restarting failed container=kube-scheduler | restarting failed container=kube-controller-manager | restarting failed container=cloud-controller-manager & _kube-system & ~back-off \d+m
      - CrashLoopBackOff & 0/1 & ~(^|kube-system\s+)(kube-apiserver|kube-scheduler|kube-controller-manager|cloud-controller-manager)-\S+\s+0/1\s+CrashLoopBackOff
    details:
      container: '(?:container=|^|kube-system\s+)(etcd|kube-apiserver|kube-scheduler|kube-controller-manager|cloud-controller-manager)\b'
    fades: true
    explains: [etcd-down, api-down, components-failing]
    fires:
      - |
        E0304 10:00:01.100000    2210 pod_workers.go:1301] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"kube-apiserver\" with CrashLoopBackOff: \"back-off 5m0s restarting failed container=kube-apiserver pod=kube-apiserver-cp1_kube-system(0a1b)\""
      - |
        kube-system   kube-scheduler-cp1   0/1   CrashLoopBackOff   31 (2m ago)   3h
    quiet:
      - |
        CrashLoopBackOff: "back-off 10s restarting failed container=kube-scheduler pod=kube-scheduler-cp1_kube-system(0a1b)"
      - |
        CrashLoopBackOff: "back-off 5m0s restarting failed container=etcd pod=etcd-0_shop(0a1b)"

  - id: admission-webhook-blocks
    summary: Requests are refused because an admission webhook does not answer
    specific: Requests are refused because the admission webhook {webhook} does not answer
    meaning: >-
      A webhook with failurePolicy Fail must approve every request that it covers. While its pods are down or out of
      reach, those requests fail, and that can include the ones that would bring it back.
    confirm: >-
      Run `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations`, and `kubectl get pods -A -o wide`
      to find the webhook's pods.
    look_alike: >-
      "denied the request" means that the webhook works and said no.
    advice: >-
      Get the pods behind {webhook} running. If they run and the call times out, check the pod network from the servers
      to their node. If the webhook blocks its own repair, save its configuration and set failurePolicy to Ignore until
      it is back; its checks are skipped meanwhile.
    log:
      - 'failed calling webhook | failed calling admission webhook & Error from server | INSTALLATION FAILED | UPGRADE FAILED | Error creating | FailedCreate | Unable to register node | level=fatal & !failing open | x509: & !" not found'
      - 'failed calling webhook & Failed to create Kubernetes secret | Failed to update Kubernetes secret | node-password secret & !failing open | x509:'
    details:
      webhook: 'calling (?:admission )?webhook "([^"]+)"'
    fades: true
    fresh_for: 300
    cluster_wide: true
    explains: [admission-webhook-failing, helm-install-failing]
    fires:
      - |
        Error from server (InternalError): Internal error occurred: failed calling webhook "rancher.cattle.io.namespaces.create-non-kubesystem": failed to call webhook: Post "https://rancher-webhook.cattle-system.svc:443/v1/webhook/validation/namespaces?timeout=10s": no endpoints available for service "rancher-webhook"
      - |
        level=warning msg="Failed to create Kubernetes secret: Internal error occurred: failed calling webhook \"rancher.cattle.io.secrets\": no endpoints available for service \"rancher-webhook\""
    quiet:
      - |
        Error from server (Forbidden): admission webhook "policy.example.com" denied the request: label team is required

  - id: admission-webhook-failing
    summary: The API server keeps failing to call an admission webhook
    specific: The API server keeps failing to call the admission webhook {webhook}
    meaning: >-
      The webhook's pods are down, or the servers cannot reach them over the pod network. Controllers whose requests it
      covers make no progress.
    confirm: >-
      Run `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations`, and `kubectl get pods -A -o wide`
      to find the webhook's pods.
    look_alike: >-
      After a restart of the cluster this is logged until the webhook's pods are up. With "failing open" nothing is
      refused.
    advice: >-
      Get the pods behind {webhook} running. If they run and the call times out, check the CNI's ports and network
      policies between the servers and their node.
    log:
      - 'failed calling webhook | failed calling admission webhook & !failing open | x509: | " not found | Unhandled Error'
    details:
      webhook: 'calling (?:admission )?webhook "([^"]+)"'
    severity: warning
    error_if_lasting: true
    at_least: 3
    fades: true
    fresh_for: 120
    cluster_wide: true
    fires:
      - |
        W0304 10:00:01.100000       1 dispatcher.go:217] Failed calling webhook, failing closed policy.example.com: failed calling webhook "policy.example.com": failed to call webhook: Post "https://policy.policy.svc:443/validate?timeout=10s": context deadline exceeded
    quiet:
      - |
        W0304 10:00:01.100000       1 dispatcher.go:205] Failed calling webhook, failing open policy.example.com: failed calling webhook "policy.example.com": context deadline exceeded

  - id: admission-webhook-orphaned
    summary: An admission webhook is still registered, but its Service is gone
    specific: An admission webhook is still registered, but its Service {service} is gone
    meaning: >-
      Webhook configurations belong to no namespace, so they outlive an uninstall or the deletion of one. Every request
      that the webhook covers is then refused.
    confirm: >-
      Run `kubectl get services -A | grep {service}`, and `kubectl get
      validatingwebhookconfigurations,mutatingwebhookconfigurations`.
    look_alike: >-
      "no endpoints available" means that the Service exists and its pods are not ready; that is
      admission-webhook-blocks.
    advice: >-
      Install the webhook's application again. If it was removed on purpose, save and then delete the webhook
      configurations that point to {service}.
    log:
      - failed calling webhook | failed calling admission webhook & ~service "[^"]+" not found & !failing open | Unhandled Error
    details:
      service: 'service "([^"]+)" not found'
    fades: true
    cluster_wide: true
    explains: [helm-install-failing]
    fires:
      - |
        Internal error occurred: failed calling webhook "rancher.cattle.io.secrets": failed to call webhook: Post "https://rancher-webhook.cattle-system.svc:443/v1/webhook/mutation/secrets?timeout=15s": service "rancher-webhook" not found
    quiet:
      - |
        failed calling webhook "policy.example.com": no endpoints available for service "policy"

  - id: admission-webhook-cert
    summary: The API server does not trust an admission webhook's certificate
    specific: The API server does not trust the certificate of the admission webhook {webhook}
    meaning: >-
      The certificate has expired, or the caBundle in the webhook's configuration no longer matches it. The requests
      that the webhook covers are refused.
    confirm: >-
      Run `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations`, and compare the caBundle with the
      webhook's TLS secret.
    look_alike: This is not one of {product}'s own certificates, and rotating those does not help.
    advice: >-
      Have the application behind {webhook} issue its certificate again, usually by removing its TLS secret and
      restarting its pods, or by installing its chart again. If the certificate is a proxy's, add .svc and the cluster's
      ranges to NO_PROXY.
    log:
      - 'failed calling webhook | failed calling admission webhook & x509: & !failing open | Unhandled Error'
    details:
      webhook: 'calling (?:admission )?webhook "([^"]+)"'
    fades: true
    cluster_wide: true
    explains: [helm-install-failing]
    fires:
      - |
        Internal error occurred: failed calling webhook "validate.nginx.ingress.kubernetes.io": failed to call webhook: Post "https://rke2-ingress-nginx-controller-admission.kube-system.svc:443/networking/v1/ingresses?timeout=10s": tls: failed to verify certificate: x509: certificate signed by unknown authority
    quiet:
      - |
        failed calling webhook "policy.example.com": context deadline exceeded

  - id: aggregated-api-down
    summary: An aggregated API, such as metrics.k8s.io, is not available
    meaning: >-
      An APIService hands part of the API to a pod. While that pod does not answer, `kubectl top` and autoscaling can
      fail, and deleted namespaces stay in Terminating.
    confirm: Run `kubectl get apiservices | grep False`.
    look_alike: metrics-server needs a minute or two after every start.
    advice: >-
      Get the pods behind the APIService running, and check that the servers reach them over the pod network. If its
      application was uninstalled, delete the APIService.
    log:
      - False (FailedDiscoveryCheck) | False (MissingEndpoints) | False (ServiceNotFound) | Metrics API not available
      - Error from server (ServiceUnavailable) & metrics.k8s.io
      - Discovery failed for some groups
    severity: warning
    fades: true
    cluster_wide: true
    explains: [aggregated-api-unreachable]
    fires:
      - |
        v1beta1.metrics.k8s.io   kube-system/rke2-metrics-server   False (FailedDiscoveryCheck)   9d
      - |
        Error from server (ServiceUnavailable): the server is currently unable to handle the request (get nodes.metrics.k8s.io)
      - |
        NamespaceDeletionDiscoveryFailure  True  DiscoveryFailed  Discovery failed for some groups, 1 failing: unable to retrieve the complete list of server APIs
    quiet:
      - |
        v1beta1.metrics.k8s.io   kube-system/rke2-metrics-server   True   9d

  - id: aggregated-api-unreachable
    summary: The API server's calls to an aggregated API keep timing out
    specific: The API server's calls to the aggregated API {api} keep timing out
    meaning: >-
      The pod behind the APIService is ready, but this server's packets do not reach it. That is often the first sign of
      a broken pod network between nodes.
    confirm: Run `kubectl get apiservice {api}`, and `kubectl get pods -A -o wide` to see which node has its pod.
    look_alike: A few such lines follow every restart, while the pod's old address is still listed.
    advice: >-
      Open the CNI's ports between the nodes, such as UDP 8472 or 4789 for VXLAN, and check the network policies in the
      pod's namespace. Behind a proxy, add the pod and service ranges to NO_PROXY.
    log:
      - failing or missing response from & Client.Timeout | deadline exceeded | i/o timeout
    details:
      api: '(v\w+\.[\w.-]+) failed with'
    severity: warning
    error_if_lasting: true
    at_least: 5
    fades: true
    fresh_for: 120
    cluster_wide: true
    fires:
      - |
        E0304 10:00:01.100000       1 available_controller.go:460] v1beta1.metrics.k8s.io failed with: failing or missing response from https://198.51.100.8:10250/apis/metrics.k8s.io/v1beta1: context deadline exceeded
    quiet:
      - |
        E0304 10:00:01.100000       1 available_controller.go:460] v1beta1.metrics.k8s.io failed with: Operation cannot be fulfilled on apiservices.apiregistration.k8s.io

  - id: pod-security-blocks-system-pods
    summary: Pod Security refuses pods that the cluster itself needs
    specific: Pod Security refuses the system pod {pod}
    meaning: >-
      The CIS profile and Rancher's restricted template enforce the restricted level wherever a namespace is not exempt.
      The CNI, storage drivers and Rancher's agents need more than it allows.
    confirm: Run `kubectl get events -A --field-selector reason=FailedCreate`.
    look_alike: >-
      "would violate PodSecurity" is only a warning. A refused application pod is no fault of the cluster.
    advice: >-
      Add the pod's namespace to the exemptions in the Pod Security configuration, on every server or in Rancher's
      template. Or label that namespace pod-security.kubernetes.io/enforce=privileged.
    log:
      - 'violates PodSecurity | unable to validate against any pod security policy | PodSecurityPolicy: unable to admit pod | no providers available to validate pod request & ~pods "(cattle-|rancher-|fleet-|rke2-|calico-|tigera-|cilium-|coredns-|svclb-|helm-install-|helm-operation-|system-upgrade-|apply-system-agent|longhorn-|helper-pod-|traefik-|metrics-server-)'
    details:
      pod: 'pods "([^"]+)" is forbidden'
    fades: true
    cluster_wide: true
    explains: [cni-down, coredns-down, cluster-agent-down, fleet-agent-down, helm-install-failing]
    fires:
      - |
        Warning  FailedCreate  replicaset/cattle-cluster-agent-5d8f  Error creating: pods "cattle-cluster-agent-5d8f-x2k4q" is forbidden: violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false
    quiet:
      - |
        Error creating: pods "shop-5d8f-x2k4q" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true

  - id: system-pod-unschedulable
    summary: No node fits one of the cluster's own pods
    specific: 'No node fits one of the cluster''s own pods: {reason}'
    meaning: >-
      Every node lacks the CPU or memory that the pod asks for, has a taint that it does not tolerate, or has its host
      port taken. In k3s, two LoadBalancer Services with one port leave the svclb pods of the second pending.
    confirm: Run `kubectl get pods -A --field-selector status.phase=Pending`, and `kubectl describe nodes`.
    look_alike: The taint not-ready is a sign of a fault of that node, most often in its CNI.
    advice: Free the port or the resources, take the taint off, or add a node that fits.
    log:
      - nodes are available & Insufficient | didn't have free ports | untolerated taint { | didn't tolerate & !node.kubernetes.io/ | node.cloudprovider | agent-not-ready
    ended_by:
      - Successfully assigned
    details:
      reason: 'nodes are available: (.{1,150}?)\.(?: preemption|\s*$|")'
    fallback: true
    fades: true
    cluster_wide: true
    explains: [coredns-down, cluster-agent-down]
    fires:
      - |
        Namespace:    kube-system
        Warning  FailedScheduling  2m  default-scheduler  0/1 nodes are available: 1 node(s) didn't have free ports for the requested pod ports.
    quiet:
      - |
        Namespace:    shop
        Warning  FailedScheduling  2m  default-scheduler  0/1 nodes are available: 1 Insufficient cpu.

  - id: cloud-controller-missing
    summary: Nodes keep the taint uninitialized, because no cloud controller takes it off
    meaning: >-
      Each node registers with this taint and waits for a cloud controller. With disable-cloud-controller or an external
      cloud provider, you must install that controller, and until it works most pods stay Pending.
    confirm: Run `kubectl describe nodes | grep uninitialized`, and `kubectl get pods -A | grep -E 'cloud|cpi'`.
    look_alike: A new node has the taint for some seconds.
    advice: >-
      Install your provider's cloud controller, or read its log if it is there. If you use none, remove
      disable-cloud-controller and cloud-provider-name from the config, and restart {unit} on one server at a time.
    log:
      - node.cloudprovider.kubernetes.io/uninitialized & untolerated taint | didn't tolerate
    ended_by:
      - Successfully initialized node | Successfully assigned
    severity: warning
    error_if_lasting: true
    fades: true
    cluster_wide: true
    explains: [coredns-down, cluster-agent-pending, cluster-agent-down]
    fires:
      - |
        Warning  FailedScheduling  default-scheduler  0/3 nodes are available: 3 node(s) had untolerated taint {node.cloudprovider.kubernetes.io/uninitialized: true}.
    quiet:
      - |
        Tolerations: node.cloudprovider.kubernetes.io/uninitialized:NoSchedule op=Exists

  - id: cloud-provider-failing
    summary: The cloud provider cannot start, or cannot find the node's machine
    meaning: >-
      Its configuration or credentials are wrong, the machines lack the cluster's tag, or the node's name is not the one
      that the cloud knows. Recent releases have no built-in providers for AWS, Azure or vSphere.
    confirm: >-
      Run `grep -r cloud-provider {config}`, and `kubectl get nodes -o
      custom-columns=NAME:.metadata.name,ID:.spec.providerID`.
    look_alike: If no cloud controller runs at all, it is cloud-controller-missing.
    advice: >-
      Use the provider's external cloud controller, and check its credentials, its config file and the machines' tags. A
      provider ID cannot be changed, so a node with a wrong one must register again; deleting a server's Node drops it
      from etcd.
    log:
      - Cloud provider could not be initialized | could not init cloud provider | unknown cloud provider | Couldn't open cloud provider configuration | AWS cloud failed to find ClusterID
      - failed to get instance metadata for node | failed to get provider ID for node & instance not found | No VM found | VM not found | does not have one of the the expected prefixes | didn't match expected format
      - rke2:// | k3s:// & No VM found | Unable to find VM | instance not found | invalid format for AWS instance | does not have one of
    ended_by:
      - Successfully initialized node
    fades: true
    cluster_wide: true
    explains: [cloud-controller-missing, components-failing, control-plane-pod-crashing, coredns-down,
      cluster-agent-pending]
    fires:
      - |
        F0304 10:00:01.100000       1 main.go:84] Cloud provider could not be initialized: could not init cloud provider "aws": AWS cloud failed to find ClusterID
      - |
        E0304 10:00:01.100000       1 node_controller.go:240] error syncing 'w1': failed to get instance metadata for node w1: instance not found, requeuing
      - |
        E0304 10:00:01.100000       1 search.go:181] Error while looking for vm=rke2://w1(byUUID) in vc=vc.example.com and datacenter=a: No VM found
    quiet:
      - |
        E0304 10:00:01.100000       1 node_controller.go:240] error syncing 'w1': failed to get instance metadata for node w1: address annotations not yet set, requeuing

  - id: manifest-not-applied
    summary: A file in the manifests folder cannot be applied
    specific: The manifest {file} cannot be applied
    meaning: >-
      A server applies every YAML and JSON file under server/manifests, and retries a failed one every 15 seconds. The
      file may be invalid, need a CRD that is missing, or have a name that is no valid Kubernetes name.
    confirm: Run `kubectl apply --dry-run=server -f {file}`.
    look_alike: A file that needs a chart's CRDs fails until that chart is installed.
    advice: >-
      Correct {file}, or move it out of the folder, on every server that has it. Its name must be lower case, without
      underscores. No restart is needed.
    log:
      - 'Failed to process config & /manifests/ & !connection refused | context canceled | failed calling webhook | etcdserver: | apiserver not ready | the object has been modified'
    details:
      file: 'failed to process (/\S+?\.(?:yaml|yml|json))'
    severity: warning
    error_if_lasting: true
    fades: true
    at_least: 2
    fires:
      - |
        level=error msg="Failed to process config: failed to process /var/lib/rancher/rke2/server/manifests/issuer.yaml: yaml: line 7: did not find expected key"
    quiet:
      - |
        level=error msg="Failed to process config: failed to process /var/lib/rancher/k3s/server/manifests/ccm.yaml: context canceled"

  - id: helm-install-failing
    summary: A helm-install job keeps failing
    specific: The job helm-install-{chart} keeps failing
    meaning: >-
      The CNI, DNS, ingress and other packaged charts are each installed by a job. Until it succeeds, that component is
      missing or stays at its old version.
    confirm: Run `kubectl get jobs -A | grep helm-install`.
    look_alike: A job fails once or twice in a normal start, while it waits for another chart's CRDs.
    advice: >-
      Run `kubectl -n kube-system logs job/helm-install-{chart} --tail 30`, and give that log to rkefix doctor. Check
      the chart's HelmChartConfig first.
    log:
      - restarting failed container=helm pod=helm-install- & ~back-off \d+m
      - helm-install- & ~helm-install-\S+\s+0/1\s+(CrashLoopBackOff|Error)\s+([4-9]|\d\d+)\b
    details:
      chart: 'helm-install-([a-z0-9-]+)-[a-z0-9]{5}[_\s]'
    fades: true
    cluster_wide: true
    explains: [cni-down, coredns-down]
    fires:
      - |
        CrashLoopBackOff: "back-off 5m0s restarting failed container=helm pod=helm-install-rke2-canal-x2k4q_kube-system(0a1b)"
      - |
        kube-system   helm-install-traefik-x2k4q   0/1   CrashLoopBackOff   12 (2m ago)   41m
    quiet:
      - |
        kube-system   helm-install-traefik-x2k4q   0/1   Completed   2   41m
      - |
        CrashLoopBackOff: "back-off 10s restarting failed container=helm pod=helm-install-traefik-x2k4q_kube-system(0a1b)"

  - id: helm-waits-for-crds
    summary: A packaged chart was tried before the chart with its CRDs
    meaning: >-
      The jobs for a chart and for its CRDs start together. The first fails until the second is done, and is tried
      again.
    confirm: Run `kubectl -n kube-system get pods | grep helm-install`, and look for Completed.
    look_alike: A job that still fails after five minutes is helm-install-failing.
    advice: Nothing, if the job has completed since. Otherwise read the log of the job for the CRDs.
    log:
      - Required CRDs are missing
    severity: info
    fades: true
    fires:
      - |
        Error: INSTALLATION FAILED: execution error at (traefik/templates/validate-install-crd.yaml:19:7): Required CRDs are missing.
    quiet:
      - |
        level=info msg="Creating CRD helmcharts.helm.cattle.io"

  - id: helm-values-invalid
    summary: A chart cannot be rendered with the values that it is given
    meaning: >-
      valuesContent in a HelmChart or HelmChartConfig is not valid YAML, or no longer fits the chart. An upgrade of
      {product} can bring a new major version of a chart, with other keys.
    confirm: Run `kubectl get helmchartconfigs -A -o yaml`, and compare the values with the key in the message.
    look_alike: >-
      "Required CRDs are missing" only means that the job ran before the job for the CRDs.
    advice: >-
      Correct valuesContent in its file under {data}/server/manifests on every server, or in Rancher if it provisions
      the cluster. The job runs again by itself.
    log:
      - failed to parse /config/values | values don't meet the specifications of the schema
      - 'INSTALLATION FAILED | UPGRADE FAILED & YAML parse error on | FAILED: template: | execution error at & !Required CRDs are missing'
    ended_by:
      - 'STATUS: deployed'
    explains: [helm-install-failing]
    fires:
      - |
        Error: INSTALLATION FAILED: failed to parse /config/values-10_HelmChartConfig.yaml: error converting YAML to JSON: yaml: line 4: did not find expected key
      - |
        Error: UPGRADE FAILED: template: traefik/templates/service.yaml:12:8: executing "traefik/templates/service.yaml" at <$config.expose.default>: can't evaluate field default in type interface {}
    quiet:
      - |
        Error: INSTALLATION FAILED: execution error at (traefik/templates/validate-install-crd.yaml:21:7): Required CRDs are missing. Please install the traefik-crd chart before installing this chart.

  - id: helm-release-stuck
    summary: A Helm release is stuck after an interrupted or failed run
    meaning: >-
      Helm records each run in a Secret. A run that was killed leaves the release pending or uninstalling, and Helm
      refuses to touch it again.
    confirm: Run `kubectl get secrets -A -l owner=helm -L name,status,version`.
    look_alike: The same message appears while another Helm run really is going on.
    advice: >-
      Make sure that no Helm run is active. Then roll the release back with Helm, or save and delete the Secret of its
      pending revision. Do not uninstall the CNI's release or a chart of CRDs.
    log:
      - another operation (install/upgrade/rollback) is in progress | cannot re-use a name that is still in use | cannot reuse a name that is still in use
      - UPGRADE FAILED & has no deployed releases
      - Release status is ' & failure policy is & !echo
    ended_by:
      - 'STATUS: deployed'
    explains: [helm-install-failing]
    fires:
      - |
        Error: UPGRADE FAILED: another operation (install/upgrade/rollback) is in progress
      - |
        Error: UPGRADE FAILED: "rke2-coredns" has no deployed releases
      - |
        Release status is 'failed' and failure policy is 'abort'; waiting for operator intervention
    quiet:
      - |
        Previous helm job was interrupted, updating status from pending-install to failed

  - id: helm-ownership-conflict
    summary: A chart needs an object that something else has created
    specific: A chart needs {object}, which something else has created
    meaning: >-
      Helm does not take over an object that lacks its release's labels. This happens when a component or its CRDs were
      installed by hand and {product} packages them too.
    confirm: Run `kubectl get helmcharts -A`, and read the labels and annotations of the object in the message.
    look_alike: A release that conflicts with its own failed run is helm-release-stuck.
    advice: >-
      Keep one of the two. Either list the packaged chart under `disable`, or give the object the label and annotations
      that the message asks for. Do not delete a CRD, since that deletes all its objects.
    log:
      - cannot be imported into the current release | invalid ownership metadata
    ended_by:
      - 'STATUS: deployed'
    details:
      object: '(\w+ "[^"]+") in namespace "[^"]*" exists'
    explains: [helm-install-failing]
    fires:
      - |
        Error: INSTALLATION FAILED: Unable to continue with install: CustomResourceDefinition "volumesnapshots.snapshot.storage.k8s.io" in namespace "" exists and cannot be imported into the current release: invalid ownership metadata
    quiet:
      - |
        Release "rke2-coredns" has been upgraded. Happy Helming!

  - id: helm-api-removed
    summary: A chart or its installed release does not fit this Kubernetes version
    meaning: >-
      The chart limits the Kubernetes version, or holds objects of an API that has been removed, such as
      PodSecurityPolicy. Helm also reads the installed release, so an old object there blocks the upgrade.
    confirm: Run `kubectl version`, and compare it with the version or kind in the message.
    look_alike: An unknown kind from a custom API group means that its CRD is not installed yet.
    advice: >-
      Use a version of the chart that supports this Kubernetes release. If the installed release holds the removed API,
      rewrite it with the Helm plugin mapkubeapis first.
    log:
      - current release manifest contains removed kubernetes api | chart requires kubeVersion
      - unable to build kubernetes objects & no matches for kind & "policy/v1beta1" | "extensions/v1beta1" | "batch/v1beta1" | "networking.k8s.io/v1beta1" | "autoscaling/v2beta | "apiextensions.k8s.io/v1beta1"
    ended_by:
      - 'STATUS: deployed'
    explains: [helm-install-failing]
    fires:
      - |
        Error: INSTALLATION FAILED: chart requires kubeVersion: < 1.31.0-0 which is incompatible with Kubernetes v1.32.3+rke2r1
      - |
        Error: UPGRADE FAILED: unable to build kubernetes objects from release manifest: no matches for kind "PodSecurityPolicy" in version "policy/v1beta1"
    quiet:
      - |
        Error: INSTALLATION FAILED: unable to build kubernetes objects from release manifest: no matches for kind "Installation" in version "operator.tigera.io/v1"

  - id: kubeconfig-missing
    summary: kubectl or Helm has no usable kubeconfig
    meaning: >-
      Without a kubeconfig the client tries localhost:8080, where nothing listens. This says nothing about the cluster.
      Only servers have the admin kubeconfig, and sudo drops KUBECONFIG.
    confirm: Run `kubectl config view --minify`, and `ls -l {config}/{program}.yaml`.
    look_alike: A refusal on port 6443 means that the kubeconfig was found and the API server is down.
    advice: >-
      On a server, run `export KUBECONFIG={config}/{program}.yaml`. Elsewhere, use a copy of that file with a server's
      address in it.
    log:
      - connection to the server localhost:8080 was refused | localhost:8080/version | localhost:8080/api? | localhost:8080/openapi | 127.0.0.1:8080/version
      - 'invalid configuration: no configuration has been provided | context was not found for specified context | error: current-context is not set'
      - 'error loading config file & yaml: | couldn''t get version/kind | illegal base64 & kube | k3s.yaml | rke2.yaml & !permission denied'
    fires:
      - |
        The connection to the server localhost:8080 was refused - did you specify the right host or port?
      - |
        Error in configuration: context was not found for specified context: default
      - |
        error: error loading config file "/root/.kube/config": yaml: line 5: could not find expected ':'
    quiet:
      - |
        The connection to the server 127.0.0.1:6443 was refused - did you specify the right host or port?

  - id: kubeconfig-unreadable
    summary: This user may not read the kubeconfig
    meaning: >-
      The admin kubeconfig gives full control of the cluster, so only root can read it. The kubectl of k3s uses it
      unless KUBECONFIG is set, even if ~/.kube/config exists.
    confirm: Run `ls -l {config}/{program}.yaml`.
    look_alike: >-
      "Forbidden" comes from the API server, and means that the file was read.
    advice: >-
      Run the command with sudo. Or copy {config}/{program}.yaml to the user's ~/.kube/config, owned by that user with
      mode 600, and set KUBECONFIG to the copy.
    log:
      - 'k3s.yaml | rke2.yaml | .kube/config & permission denied & error loading config file | cluster unreachable | error: open'
      - please start server with --write-kubeconfig-mode
    fires:
      - |
        error: error loading config file "/etc/rancher/rke2/rke2.yaml": open /etc/rancher/rke2/rke2.yaml: permission denied
      - |
        WARN[0000] Unable to read /etc/rancher/k3s/k3s.yaml, please start server with --write-kubeconfig-mode or --write-kubeconfig-group to modify kube config permissions
    quiet:
      - |
        level=info msg="Wrote kubeconfig /etc/rancher/k3s/k3s.yaml"

  - id: kubeconfig-stale
    summary: The kubeconfig's credentials or CA no longer fit the cluster
    meaning: >-
      A copy of the admin kubeconfig is not renewed with the original. Its certificate expires after a year, and a
      reinstall gives the cluster a new CA.
    confirm: >-
      Run `kubectl --kubeconfig {config}/{program}.yaml get nodes` on a server. If that works, only your copy is old.
    look_alike: If the server's own file fails too, check the server's certificates and its clock.
    advice: >-
      Copy {config}/{program}.yaml from a server again, and put the server's address back into it. For a kubeconfig from
      Rancher, download a new one.
    log:
      - You must be logged in to the server & !pods/log
      - couldn't get current server API group list | Kubernetes cluster unreachable & provide credentials | certificate signed by unknown authority
      - Unable to connect to the server & certificate signed by unknown authority
    fires:
      - |
        error: You must be logged in to the server (Unauthorized)
      - |
        Error: Kubernetes cluster unreachable: the server has asked for the client to provide credentials
      - |
        Unable to connect to the server: tls: failed to verify certificate: x509: certificate signed by unknown authority
    quiet:
      - |
        error: You must be logged in to the server (the server has asked for the client to provide credentials ( pods/log shop-0))

noise:
  - log: Failed to get existing traefik HelmChart
    why: This follows a successful start on a cluster that never had Traefik.
  - log: error syncing & requeuing
    why: A controller tries again by itself.
  - log: the object has been modified; please apply your changes to the latest version
    why: Two writers raced, and the loser tries again.
  - log: loading OpenAPI spec for | failed to download v1beta1.metrics.k8s.io | Error updating APIService | no RequestInfo found in the context | OpenAPI AggregationController
    why: An aggregated API, usually metrics-server, is not up yet.
  - log: couldn't get resource list for metrics.k8s.io | stale GroupVersion discovery | failed to discover some groups | failing or missing response from | unable to retrieve the complete list of server APIs
    why: Discovery is incomplete until metrics-server is ready.
  - log: User "system:kube-scheduler" cannot | User "system:kube-controller-manager" cannot | Error looking up in-cluster authentication configuration | Unable to get configmap/extension-apiserver-authentication
    why: The components start before the API server has loaded its roles.
  - log: Unable to remove old endpoints from kubernetes service | Found stale data, removed previous endpoints on kubernetes service | Resetting endpoints for master service
    why: The API server tidies its own endpoints when it starts and stops.
  - log: Skipping API & because it has no resources
    why: The API server lists the API versions that are turned off.
  - log: apiserver was unable to write a JSON response | apiserver was unable to write a fallback JSON response | apiserver received an error that is not an metav1.Status | post-timeout activity | Timeout or abort while handling
    why: A client went away before its answer was ready.
  - log: Required CRDs are missing
    why: The chart's job ran before the job for its CRDs, and is retried.
  - log: Failed calling webhook, failing open
    why: The webhook is optional, so the request went through.
  - log: Failed to update statusUpdateNeeded field in actual state of world | address annotations not yet set
    why: The node has only just registered.
  - log: 'replica_set.go: | horizontal.go: | job_controller.go: | stateful_set.go: | cronjob_controller | deployment_controller.go: | garbagecollector.go: | resource_quota_ | namespace_controller.go: | pv_controller.go: | disruption.go: | endpoints_controller.go: | endpointslice_controller.go: | daemon_controller.go: | gc_controller.go: | tokens_controller.go: | publisher.go: | pvc_protection_controller.go: & !kube-system'
    why: These controllers report on single objects of users, and try again.
  - log: 'conn.go: | upgradeaware.go: | writers.go: | finisher.go: | timeout.go: | wrap.go: | websocket.go:'
    why: The API server reports on single requests whose clients have gone away.
  - log: Unable to fetch coredns config map
    why: CoreDNS is disabled, or has not been deployed yet.
  - log: '" not found | : not found | code = NotFound & ~^E\d{4} .*(?:[a-z]s|map|secret|task|container|endpoints)(?:\.[a-z0-9.]+)? "?[\w.-]+"? not found & !nodes "'
    why: The object was deleted while a component was still working on it.
  - log: Unable to authenticate the request & token has been invalidated | token has expired | token is expired
    why: A pod that is being deleted, or a client that does not reload its token, has been turned away.
  - log: 'fieldmanager.go: |  status.go: | repair.go: | repairip.go: | schedule_one.go: | framework.go: | preemption.go: | eventhandlers.go: | apf_controller.go: | portforward.go: | httpstream.go: |  exec.go: | cacher.go:'
    why: These parts of the control plane log about one object or one request.
  - log: Server rejected event | Unable to write event & !Unauthorized | x509
    why: Only an event is lost.
  - log: 'Failed to watch | failed to list | watch of & the server could not find the requested resource | too old resource version | very short watch | Too large resource version | unknown (get '
    why: A watch is begun again, or its custom resource has been removed.
  - log: Failed to update lock optimi
    why: The lease is then renewed in the slower way.
  - log: unable to fetch pod metrics | unable to fetch node metrics | no metrics to serve | Failed getting node metrics
    why: metrics-server needs two samples, which takes a minute after a start.
  - log: ailed to list *v1alpha | ailed to list *v1beta & is forbidden & !system:anonymous
    why: The role lacks a resource of an optional feature. Refused credentials would fail for every resource.
