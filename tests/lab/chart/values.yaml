hostname: ""
privateCA: false
replicas: 1
ingress:
  tls:
    source: rancher
