apiVersion: v1
kind: Namespace
metadata: {name: cattle-system}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rke2-coredns-rke2-coredns
  namespace: kube-system
  labels: {k8s-app: kube-dns}
spec:
  selector:
    matchLabels: {k8s-app: kube-dns}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      dnsPolicy: Default
      terminationGracePeriodSeconds: 1
      # Faults take server-3 and agent-1 out of service, so the pod keeps away from them.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [server-1]}]
      # The taint outlasts a new node's readiness by seconds.
      tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}]
      containers:
        - {name: coredns, image: "busybox:lab"}
---
# As Rancher's import manifest leaves one: with an empty namespace.
apiVersion: v1
kind: Secret
metadata: {name: cattle-credentials-9f8e7d6c5b, namespace: cattle-system}
data: {url: "", token: "", namespace: ""}
