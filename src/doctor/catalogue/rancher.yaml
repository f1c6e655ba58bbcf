title: Rancher's agents
rules:
  - id: cacerts-empty
    summary: Rancher's cacerts setting is empty, while its agents trust nothing else
    meaning: >-
      With agent-tls-mode strict, the default of new installs from Rancher 2.9, agents trust only the CA in cacerts.
      That setting is empty unless Rancher was installed with privateCA or its own generated CA, even for a public
      certificate.
    confirm: On the management cluster, run `kubectl get settings.management.cattle.io cacerts agent-tls-mode`.
    look_alike: >-
      "unable to read CA file" by itself is harmless, since an agent that is not strict goes on with the system's CAs.
    advice: >-
      rancher-ca is the cure. Without access to the management cluster, cluster-agent-fix alone is a stopgap. If
      Rancher's certificate is from a public CA, setting agent-tls-mode to system-store works too.
    log:
      - Strict CA verification is enabled but encountered error finding root CA
      - strict CA verification with no CA checksum provided
      - is set but there is no CA certificate configured
      - CA Data in provided kubeconfig was empty while strict verify was enabled
      - failed to load system roots and no roots provided
    ended_by:
      - Connected to proxy | Starting steve aggregation client
    playbooks: [rancher-ca, cluster-agent-fix]
    cluster_wide: true
    explains: [upgrader-failing, cluster-agent-down, system-agent-down]
    fires:
      - |
        level=fatal msg="Strict CA verification is enabled but encountered error finding root CA"
      - |
        [FATAL]  Aborting system-agent installation due to requested strict CA verification with no CA checksum provided
      - |
        ERROR: The environment variable CATTLE_CA_CHECKSUM is set but there is no CA certificate configured at https://rancher.example.com/v3/settings/cacerts
      - |
        level=fatal msg="CA Data in provided kubeconfig was empty while strict verify was enabled. Aborting startup."
      - |
        level=error msg="Failed to dial steve aggregation server: x509: failed to load system roots and no roots provided; readdirent /dev/null: not a directory"
    quiet:
      - |
        level=error msg="unable to read CA file from /etc/kubernetes/ssl/certs/serverca"

  - id: ca-checksum-mismatch
    summary: The agent's CA checksum does not match Rancher's CA
    meaning: >-
      The agent and the installer download Rancher's CA, and compare it with the checksum that they were given. They
      stop if the CA has changed since, or if something else answers at Rancher's address.
    confirm: >-
      Run `kubectl -n cattle-system set env deployment/cattle-cluster-agent --list | grep CHECKSUM`, and compare it with
      the registration command in Rancher.
    look_alike: If Rancher serves no CA at all, it is cacerts-empty.
    advice: >-
      If the installer printed this on a new node, check Rancher's cacerts setting, and run a registration command that
      you have just copied from Rancher. Never take the new checksum from this message.
    log:
      - does not match given --ca-checksum | does not match given -ca-checksum | does not match given —ca-checksum | does not match given –ca-checksum
      - 'serverca & mv: & Read-only file system | Device or resource busy'
    ended_by:
      - Connected to proxy | Starting steve aggregation client
    playbooks: [cluster-agent-fix]
    explains: [cluster-agent-stopgap-left, rancher-cert-untrusted, upgrader-failing, cluster-agent-down, system-agent-down]
    fires:
      - |
        ERROR: Configured cacerts checksum (aa) does not match given --ca-checksum (bb)
      - |
        mv: cannot move '/tmp/tmp.a1' to '/etc/kubernetes/ssl/certs/serverca': Device or resource busy
    quiet:
      - |
        INFO: Value from https://rancher.example.com/v3/settings/cacerts is an x509 certificate

  - id: rancher-cert-untrusted
    summary: An agent does not trust the certificate that Rancher serves
    meaning: >-
      The certificate has expired, lacks Rancher's name or an intermediate, or comes from another CA than the one that
      the agent holds. An ingress that has lost its TLS secret serves a default certificate, with the same result.
    confirm: Open Rancher's address with `openssl s_client -showcerts`, and compare the chain with the setting cacerts.
    look_alike: >-
      "removing CA data and trying again" is harmless unless a fatal line follows.
    advice: >-
      Check its dates, names and chain. If its CA has changed, or is private while cacerts is empty, run rancher-ca, cluster-agent-fix and
      agent-install.
    log:
      - 'error while connecting to Kubernetes cluster | steve aggregation | Failed to connect to proxy | machine-plan & x509: & !:9345 | :6443 | failed to load system roots'
      - 'curl: (60) & !k3s.io | rke2.io | github.com'
      - Could not securely connect to | Certificate chain is not complete | Server certificate is not valid & !Client.Timeout | deadline exceeded | i/o timeout | no such host | connection refused
      - does not contain correct DNS and/or IP address entries | does not look like an x509 certificate | Issuer of last certificate found in chain
    ended_by:
      - Connected to proxy | Starting steve aggregation client
      - updated plan secret
      - Successfully tested Rancher connection
    explains: [rancher-unreachable, upgrader-failing, cluster-agent-down, system-agent-down]
    fires:
      - |
        level=fatal msg="error while connecting to Kubernetes cluster: x509: certificate has expired"
      - |
        Failed to dial steve aggregation server: x509: certificate has expired
      - |
        curl: (60) SSL certificate problem
        000 received while testing Rancher connection
      - |
        level=fatal msg="Certificate chain is not complete, please check if all needed intermediate certificates are included in the server certificate"
      - |
        [ERROR]  Value from https://rancher.example.com/cacerts does not look like an x509 certificate (unable to load certificate)
    quiet:
      - |
        Initial connection to Kubernetes cluster failed with error x509: unknown authority, removing CA data and trying again
      - |
        Failed to connect to proxy: x509: unknown authority url=wss://a:9345
      - |
        curl: (7) Failed to connect

  - id: rancher-unreachable
    summary: Rancher cannot be reached
    meaning: >-
      The agents connect out to Rancher's server-url, the system agent from the host and the cluster agent from a pod.
      The name does not resolve there, the path is blocked, or something else answers.
    confirm: >-
      Run `kubectl -n cattle-system logs -l app=cattle-cluster-agent --tail 20`, and read the reason after "is not
      accessible".
    look_alike: If /ping is accessible and the agent fails after it, the fault is in the certificate or the tunnel.
    advice: >-
      Its name must be in real DNS, since pods do not see /etc/hosts. Then check its ingress, firewalls and the CNI.
      That curl works on the node proves nothing for a pod.
    log:
      - /ping is not accessible
      - Timed out waiting for & /ping
      - 000 received while testing Rancher connection | 000 received while downloading & !verify CA necessity
      - received while testing Rancher connection | received while downloading the CA certificate & ~\b(30\d|40[34]|50[234]) received
      - error while connecting to Kubernetes cluster | Could not securely connect to & no such host | server misbehaving | connection refused | no route to host | i/o timeout | Client.Timeout | deadline exceeded | network is unreachable
    ended_by:
      - /ping is accessible | Connected to proxy | Successfully tested Rancher connection | updated plan secret
    cluster_wide: true
    explains: [upgrader-failing, cluster-agent-tunnel, cluster-agent-down, system-agent-down, fleet-agent-registration]
    fires:
      - |
        ERROR: https://r/ping is not accessible (Connection refused)
      - |
        ERROR: Timed out waiting for https://r/ping
      - |
        [ERROR]  000 received while testing Rancher connection. Sleeping for 5 seconds and trying again
      - |
        [ERROR]  502 received while testing Rancher connection. Sleeping for 5 seconds and trying again
      - |
        level=fatal msg="error while connecting to Kubernetes cluster: Get \"https://rancher.example.com/version\": dial tcp 192.0.2.80:443: i/o timeout"
    quiet:
      - |
        ERROR: https://r/ping is not accessible (x)
        INFO: https://r/ping is accessible
      - |
        Timed out waiting for the condition

  - id: rancher-url-loopback
    summary: Rancher's server-url is a loopback address, so the agent connects to itself
    meaning: >-
      Rancher takes server-url from the browser at the first login, and hands it to every agent. In a pod, localhost is
      the pod itself.
    confirm: On the management cluster, run `kubectl get settings.management.cattle.io server-url`.
    look_alike: A real name that does not answer is rancher-unreachable.
    advice: >-
      Set server-url in Rancher's global settings to an address that the nodes and pods reach. Then apply the import
      manifest, or run the registration command, again.
    log:
      - /ping is not accessible & ~https?://(localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1\])(:\d+)?/ping
    ended_by:
      - /ping is accessible
    cluster_wide: true
    instead_of: [rancher-unreachable]
    explains: [rancher-unreachable, upgrader-failing, cluster-agent-down, system-agent-down]
    fires:
      - |
        ERROR: https://127.0.0.1:9443/ping is not accessible (Failed to connect to 127.0.0.1 port 9443: Connection refused)
    quiet:
      - |
        ERROR: https://rancher.example.com/ping is not accessible (Could not resolve host: rancher.example.com)

  - id: cluster-agent-tunnel
    summary: The cluster agent cannot hold its tunnels to Rancher
    meaning: >-
      The agent opens two WebSocket tunnels, and Rancher counts the cluster as connected only with the second. The pod
      stays Running while they fail.
    confirm: Run `kubectl -n cattle-system logs -l app=cattle-cluster-agent --tail 50 | grep -E 'proxy|steve'`.
    look_alike: >-
      {product}'s own tunnel to its servers logs the same words, with port {port}. One or two such lines come with every
      reload of Rancher's ingress.
    advice: >-
      Check that the load balancer and ingress pass WebSockets, and that the secret stv-aggregation has Rancher's
      address and CA.
    log:
      - 'Failed to dial steve aggregation server & !x509:'
      - 'Failed to connect to proxy & !x509: | :9345 | :6443 | /v1-rke2/ | /v1-k3s/'
    after:
      - /v3/connect | steve aggregation
    ended_by:
      - Connected to proxy
    at_least: 3
    repeats_within: 90
    apart: steve aggregation
    fades: true
    fresh_for: 90
    cluster_wide: true
    explains: [cluster-agent-down]
    fires:
      - |
        Connected to proxy
        level=error msg="Failed to dial steve aggregation server: EOF"
      - |
        Failed to dial steve aggregation server
      - |
        level=info msg="Connecting to proxy" url="wss://rancher.example.com/v3/connect/register"
        level=error msg="Failed to connect to proxy. Response status: 400 - 400 Bad Request. Response body: websocket: the client is not using the websocket protocol" error="websocket: bad handshake"
    quiet:
      - |
        level=error msg="Failed to connect to proxy" error="dial tcp 192.0.2.1:9345"

  - id: cluster-agent-rejected
    summary: Rancher does not know the agent's cluster, node or token
    meaning: >-
      The cluster or node was deleted in Rancher, or Rancher was reinstalled or restored from an older backup. The agent
      reaches Rancher, and is turned away.
    confirm: >-
      Run `kubectl -n cattle-system set env deployment/cattle-cluster-agent --list | grep CATTLE_SERVER`, and look for
      the cluster in that Rancher.
    look_alike: A handshake that fails without such an answer points to the load balancer; that is cluster-agent-tunnel.
    advice: >-
      For an imported cluster, apply the current import manifest from Rancher. For a node, run the current registration
      command. If the cluster has left Rancher for good, remove the agent.
    log:
      - Failed to connect to proxy & failed authentication | cluster not found | .management.cattle.io & !:9345 | :6443
      - Error while getting agent config & 401
    after:
      - /v3/connect | getting agent config | cluster not found | .management.cattle.io
    ended_by:
      - Connected to proxy
    fades: true
    cluster_wide: true
    instead_of: [cluster-agent-tunnel]
    explains: [cluster-agent-tunnel, cluster-agent-down]
    fires:
      - |
        level=error msg="Failed to connect to proxy. Response status: 400 - 400 Bad Request. Response body: cluster not found" error="websocket: bad handshake"
      - |
        level=info msg="Connecting to proxy" url="wss://rancher.example.com/v3/connect"
        level=error msg="Failed to connect to proxy. Response status: 401 - 401 Unauthorized. Response body: failed authentication" error="websocket: bad handshake"
      - |
        level=warning msg="Error while getting agent config: invalid response 401: must authenticate"
    quiet:
      - |
        level=error msg="Failed to connect to proxy. Empty dialer response" error="dial tcp 192.0.2.1:9345: connect: connection refused"

  - id: cluster-agent-pending
    summary: No node takes the cluster agent's pod
    meaning: >-
      Every node has a taint that the agent does not tolerate, or has no room for it. The pod has no log, and Rancher
      keeps waiting for the cluster agent to connect.
    confirm: Run `kubectl -n cattle-system describe pods -l app=cattle-cluster-agent`, and read the events.
    look_alike: The pod is Pending for a while in every new cluster, until the CNI is ready.
    advice: >-
      Add a node without the taint, or a toleration under spec.clusterAgentDeploymentCustomization. The taint
      `uninitialized` means that no cloud controller runs.
    log:
      - cattle-cluster-agent & Pending | untolerated taint | FailedScheduling & ~\sPending\s|untolerated taint|FailedScheduling
    ended_by:
      - Successfully assigned cattle-system/cattle-cluster-agent
    explains: [cluster-agent-down]
    fires:
      - |
        cattle-system   cattle-cluster-agent-5d8f-x2k4q   0/1   Pending   0   25m
    quiet:
      - |
        cattle-system   cattle-cluster-agent-5d8f-x2k4q   1/1   Running   0   25m

  - id: system-agent-rejected
    summary: The system agent's credentials are refused or lost
    meaning: >-
      The agent signs in with the token in rancher2_connection_info.json. That file is gone or damaged, or Rancher no
      longer knows the token, so the node gets no plans.
    confirm: >-
      Run `ls -l /var/lib/rancher/agent/rancher2_connection_info.json`, and check that Rancher still lists the machine.
    look_alike: A file with the wrong mode or owner is system-agent-file-mode.
    advice: >-
      agent-install registers the node again under its old identity; for a damaged file it also needs
      rancher_reinstall=true. Do not uninstall first, and keep /etc/rancher/agent/cattle-id.
    log:
      - error while connecting to Kubernetes cluster & provide credentials | Unauthorized
      - rancher2_connection_info.json & no such file | file not found
      - unable to parse connection info file | invalid connection info file | connection info missing required & !was not expected 0600 | was not owned by
    log_of:
      rancher-system-agent:
        - '*v1.Secret | watch | [K8s] & Unauthorized | provide credentials'
    playbooks: [agent-install]
    ended_by:
      - updated plan secret
    explains: [system-agent-down]
    fires:
      - |
        level=fatal msg="error while connecting to Kubernetes cluster: the server has asked for the client to provide credentials"
      - |
        level=fatal msg="connection info file not found at /var/lib/rancher/agent/rancher2_connection_info.json"
      - |
        level=fatal msg="Fatal error running: unable to parse connection info file: invalid character 'm' looking for beginning of value"
    quiet:
      - |
        error while connecting to Kubernetes cluster: EOF

  - id: system-agent-plan-stale
    summary: The system agent keeps skipping its plan as too old
    meaning: >-
      The agent remembers the version of the last plan Secret that it handled, and its cache holds an older one. While
      that lasts it applies no plan, so upgrades and rotations wait for this node.
    confirm: Run `journalctl -u rancher-system-agent -n 50`, and see whether the two versions in the message ever change.
    look_alike: One or two such lines after a plan has been applied are normal.
    advice: Run `systemctl restart rancher-system-agent`. The agent then applies the plan that is waiting, which may restart {product}.
    log:
      - secret received was too old
    ended_by:
      - updated plan secret | Applying one-time instructions
    at_least: 5
    fades: true
    fires:
      - |
        level=error msg="error syncing 'fleet-default/custom-1-machine-plan': handler secret-watch: secret received was too old, requeuing"
    quiet:
      - |
        level=error msg="error syncing 'fleet-default/custom-1-machine-plan': handler secret-watch: secret received was too old, requeuing"
        level=info msg="[K8s] updated plan secret fleet-default/custom-1-machine-plan with feedback"

  - id: system-agent-file-mode
    summary: The system agent refuses a file that has the wrong mode or owner
    specific: The system agent refuses {file}, which has the wrong mode or owner
    meaning: >-
      The agent reads its config and its credentials only if root owns them and their mode is exactly 0600. A recursive
      chmod or chown of the Rancher folders breaks that.
    confirm: Run `ls -l {file}`.
    look_alike: A file that is missing or damaged is system-agent-rejected.
    advice: Run `chown root:root {file}; chmod 600 {file}; systemctl restart rancher-system-agent`.
    log:
      - which was not expected 0600 | was not owned by uid=
    ended_by:
      - updated plan secret
    details:
      file: 'file (/\S+) (?:had permission|was not owned)'
    explains: [system-agent-down]
    fires:
      - |
        level=fatal msg="unable to parse config file: file /etc/rancher/agent/config.yaml had permission 0644 which was not expected 0600"
    quiet:
      - |
        level=info msg="Using directory /var/lib/rancher/agent/work for work"

  - id: registration-token-refused
    summary: Rancher does not give the installer its connection information
    meaning: >-
      Rancher answers 500 or 401 when the token belongs to no cluster, or when it cannot create the machine. The
      installer tries again for hours.
    confirm: >-
      Compare the token with the cluster's current registration command, and look for "machine not found" in Rancher's
      own log.
    look_alike: One or two such answers are normal while Rancher creates the machine. The code 000 is no answer at all.
    advice: >-
      Stop the installer, and run a freshly copied registration command. If the host belonged to another cluster, move
      /etc/rancher/agent/cattle-id aside first. If it still fails, check the pods of rancher-webhook and the CAPI
      controller in the management cluster.
    log:
      - received while downloading Rancher connection information & !000 received
      - Downloaded connection info failed validation
    ended_by:
      - Successfully downloaded Rancher connection information | Successfully downloaded and validated Rancher connection information
    at_least: 3
    fades: true
    explains: [system-agent-down]
    fires:
      - |
        [ERROR]  500 received while downloading Rancher connection information. Sleeping for 5 seconds and trying again
      - |
        [ERROR]  Downloaded connection info failed validation. Sleeping for 5 seconds and trying again
    quiet:
      - |
        [INFO]  Successfully downloaded Rancher connection information

  - id: registration-command-invalid
    summary: The registration command is incomplete, or is not run as root
    meaning: >-
      The installer needs root, Rancher's address, a token and at least one role. It takes a flag's value as the next
      word, so --flag=value is an unknown argument.
    confirm: Compare the command with the one on the cluster's Registration tab in Rancher.
    look_alike: A command that is complete but has an old token is registration-token-refused.
    advice: >-
      Copy the command again with the roles selected, and run it with sudo. It needs at least one of --etcd,
      --controlplane and --worker.
    log:
      - You must select at least one role | CATTLE_TOKEN was not set | CATTLE_SERVER was not set | Unknown argument passed in (
      - This script must be run as root & [FATAL]
    fires:
      - |
        [FATAL]  You must select at least one role.
      - |
        [FATAL]  This script must be run as root.
    quiet:
      - |
        [INFO]  Role requested: worker

  - id: system-agent-binary-bad
    summary: The system agent's binary was not downloaded whole, or cannot run here
    meaning: >-
      The installer writes its download straight over the binary. A proxy's error page, or Rancher's web page for an
      architecture that it has no binary for, ends up in its place.
    confirm: Run `head -c 4 /usr/local/bin/rancher-system-agent | od -c; uname -m`. A real binary begins with 177 E L F.
    look_alike: A download with the code 000 never reached Rancher; that is rancher-unreachable.
    advice: >-
      Make sure that the node gets /assets/rancher-system-agent-amd64 (or -arm64) from Rancher unchanged. Then run the
      registration command again.
    log:
      - Checksum validation failed for rancher-system-agent
      - rancher-system-agent & Exec format error & !instruction
      - received while downloading the rancher-system-agent & ~\b40[34] received
    ended_by:
      - updated plan secret | Successfully downloaded the rancher-system-agent binary
    explains: [system-agent-down]
    fires:
      - |
        [FATAL]  Checksum validation failed for rancher-system-agent
      - |
        rancher-system-agent.service: Failed at step EXEC spawning /usr/local/bin/rancher-system-agent: Exec format error
      - |
        [ERROR]  404 received while downloading the rancher-system-agent binary. Sleeping for 5 seconds and trying again
    quiet:
      - |
        [INFO]  Successfully downloaded the rancher-system-agent binary

  - id: upgrader-failing
    summary: The pods of system-agent-upgrader fail
    meaning: >-
      Rancher updates the system agent with a job on every node. The failed pods pile up in cattle-system, and the
      agents stay at their old version.
    confirm: Run `kubectl -n cattle-system logs -l upgrade.cattle.io/plan=system-agent-upgrader --tail 10`.
    look_alike: A failed pod does not matter if a later one on the same node has completed.
    advice: >-
      They run Rancher's installer with the cluster agent's checksum, so they fail while that or Rancher's CA is wrong.
    log:
      - system-agent-upgrader & Error | Failed | BackoffLimitExceeded | CrashLoopBackOff | [FATAL] & !NotFound | not found | ContainerStatus | olume | requeuing | the object has been modified | Failed to get status for pod
    playbooks: [cluster-agent-fix]
    cluster_wide: true
    fires:
      - |
        apply-system-agent-upgrader-on-a-with-1-x   0/1   Error   0   2m
      - |
        Job apply-system-agent-upgrader-on-a: BackoffLimitExceeded
    quiet:
      - |
        apply-system-agent-upgrader-on-a-with-1-x   0/1   Completed   0   2m
      - |
        "ContainerStatus from runtime service failed" err="NotFound" pod="apply-system-agent-upgrader-on-a"

  - id: cluster-agent-stopgap-left
    summary: Rancher's CA is in order, and the cluster still has a stopgap for it
    meaning: >-
      A CA that is mounted in the cluster agent makes it crash as soon as Rancher gives it a checksum. An upgrader
      without strict mode lets the agent of every node trust all CAs of its host.
    confirm: Run `kubectl -n cattle-system get configmap rancher-server-ca`, and look for serverca in the agent's Deployment.
    look_alike: While Rancher's cacerts setting is still empty, the stopgap is needed, and the finding is cacerts-empty.
    advice: cluster-agent-fix removes it.
    severity: warning
    playbooks: [cluster-agent-fix]
    cluster_wide: true

  - id: system-agent-stopgap-left
    summary: Rancher's CA is in order, and the system agent still trusts all CAs of its host
    meaning: >-
      agent-install has added Rancher's CA to the host's trust store or turned strict mode off, because cacerts was
      empty at the time.
    confirm: Run `grep STRICT /etc/default/rancher-system-agent`, and look for rkefix-rancher.crt in the trust store.
    look_alike: Where Rancher's agent-tls-mode is system-store, every agent trusts the host's CAs by design.
    advice: agent-install takes both back, and registers the node again so that its agent gets the CA from Rancher.
    severity: warning
    playbooks: [agent-install]

  - id: watchdog-left
    summary: The cluster agent's watchdog is still installed, and has nothing left to do
    meaning: The watchdog disables its timer once Rancher's CA is in order, and its files stay.
    confirm: Run `journalctl -u rkefix-agent-watchdog -n 5`.
    look_alike: One that was installed as a precaution, while Rancher's CA was in order, is not reported.
    advice: agent-watchdog removes it once Rancher's CA is in order. If it is not, the playbook starts the timer again.
    severity: warning
    playbooks: [agent-watchdog]

  - id: fleet-agent-registration
    summary: fleet-agent cannot register with Rancher
    meaning: >-
      fleet-agent has its own copy of Rancher's address and CA, and a token that expires. While it cannot register, the
      cluster runs on but gets no bundles from Fleet.
    confirm: Run `kubectl -n cattle-fleet-system logs -l app=fleet-agent --all-containers --tail 20`.
    look_alike: One failure right after the agent is deployed is normal.
    advice: >-
      Check that pods resolve and reach Rancher, and that its server-url and cacerts are right. Then choose Force Update
      for the cluster under Continuous Delivery, which deploys the agent with new credentials.
    log:
      - Failed to register agent | failed to register with upstream cluster | cannot create clusterregistration on management cluster
    ended_by:
      - successfully registered with upstream cluster
    severity: warning
    error_if_lasting: true
    at_least: 2
    fades: true
    cluster_wide: true
    explains: [fleet-agent-down]
    fires:
      - |
        level=error msg="Failed to register agent: looking up secret cattle-fleet-system/fleet-agent-bootstrap: secrets \"fleet-agent-bootstrap\" not found"
    quiet:
      - |
        {"level":"info","msg":"Cannot find fleet-agent secret, running registration"}

  - id: provisioning-roles-missing
    summary: Rancher waits until the cluster has a node for each role
    meaning: >-
      No node gets a plan until etcd, control plane and worker are all present. Until then the system agents are idle,
      and {product} is not installed.
    confirm: >-
      On the management cluster, run `kubectl get machines.cluster.x-k8s.io -A --show-labels`, and look for the three
      role labels.
    look_alike: Every new cluster shows this until its nodes have registered.
    advice: >-
      Register nodes for the roles that are missing. Running the command again does not change a node's roles; for that,
      delete its machine in Rancher and register it afresh.
    log:
      - waiting for at least one control plane, etcd, and worker node
    ended_by:
      - configuring bootstrap node | marking control plane as initialized | provisioning done
    fades: true
    cluster_wide: true
    explains: [cluster-agent-down, probes-waiting]
    fires:
      - |
        [INFO ] waiting for at least one control plane, etcd, and worker node to be registered
    quiet:
      - |
        [INFO ] waiting for at least one control plane, etcd, and worker node to be registered
        [INFO ] configuring bootstrap node(s) custom-0a1b2c3d4e5f: waiting for plan to be applied

  - id: provisioning-etcd-nodes-lost
    summary: All etcd machines of the cluster have been replaced, so Rancher needs a snapshot
    meaning: >-
      The new etcd nodes have no data and no member to copy it from. Rancher stops rather than found an empty cluster.
    confirm: On the management cluster, run `kubectl get etcdsnapshots.rke.cattle.io -A`.
    look_alike: >-
      If one of the old etcd nodes still has its data, keep it, and take a copy of {data}/server/db before anything
      else.
    advice: >-
      Restore a snapshot from the cluster's Snapshots tab in Rancher. A local snapshot must first be copied to
      {data}/server/db/snapshots on a new etcd node.
    log:
      - etcd plane has been entirely replaced | Restoration from etcd snapshot is required
    ended_by:
      - provisioning done
    cluster_wide: true
    explains: [cluster-agent-down, probes-waiting]
    fires:
      - |
        rkecontrolplane was already initialized but no etcd machines exist that have plans, indicating the etcd plane has been entirely replaced. Restoration from etcd snapshot is required.
    quiet:
      - |
        [INFO ] waiting for etcd restore

  - id: duplicate-cattle-id
    summary: Cloned hosts share a cattle-id, and so are one machine to Rancher
    meaning: >-
      Rancher tells hosts apart by the file cattle-id. Clones of a registered host all get the same plan, and only one
      machine shows.
    confirm: Run `sha256sum /etc/rancher/agent/cattle-id` on each host.
    look_alike: Hosts that share only their name are duplicate-node-name.
    advice: On each clone, remove /etc/rancher/agent/cattle-id and run the registration command again.

  - id: not-a-node
    summary: This host is not a node
    meaning: It has no unit of RKE2, k3s or rancher-system-agent, so there is nothing to diagnose.
    confirm: Run `systemctl list-unit-files 'rke2*' 'k3s*' 'rancher*'`.
    look_alike: A node whose unit exists but is stopped is rke2-stopped.
    advice: Only if it should become one.
    severity: info
    playbooks: [agent-install]

noise:
  - log: for probe & error loading | error while appending
    why: The component has not written its certificate yet.
  - log: removing CA data and trying again
    why: The system agent goes on with the system's CAs.
  - log: unable to read CA file from
    why: The cluster agent has no CA checksum, and goes on with the system's CAs.
  - log: received secret to process that was older than the last secret operated on
    why: The system agent skips an old copy of its plan.
  - log: restart is pending for system-agent
    why: The installer holds plans back for up to five minutes.
  - log: error encountered during parsing of last successful run time | error encountered during parsing of last failed run time | error encountered during parsing of last run time
    why: A periodic instruction has not run before.
  - log: 'Failed to read API for groups | failed to sync schemas | Unknown error: context canceled | unable to decode an event from the watch stream'
    why: A watch or a discovery was cut short, and the agent repeats it.
  - log: 'Error during subscribe & websocket: close | broken pipe'
    why: A browser has closed its connection to Rancher.
  - log: Neither --kubeconfig nor --master was specified
    why: A program in a pod uses its service account.
