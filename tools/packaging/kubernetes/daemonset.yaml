# SPDX-License-Identifier: GPL-2.0
# The service on each node that is labelled nvwan=dtn. Not run on a cluster:
# service.rst says what was tested, and why each privilege is needed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nvwan
data:
  nvwan.conf: |
    [service]
    listen = 0.0.0.0:8420
    token-file = /etc/nvwan/token
    # The clients have the rights of this user.
    token-user = 0
    tls-certificate = /etc/nvwan/tls.crt
    tls-key = /etc/nvwan/tls.key
    allow-directory = /data
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvwan
spec:
  selector:
    matchLabels: {app: nvwan}
  template:
    metadata:
      labels: {app: nvwan}
    spec:
      nodeSelector: {nvwan: dtn}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      containers:
        - name: nvwan
          image: localhost/nvwan:0.2.0
          imagePullPolicy: IfNotPresent
          securityContext: {privileged: true}
          readinessProbe:
            tcpSocket: {port: 8420}
          volumeMounts:
            - {name: config, mountPath: /etc/nvwan, readOnly: true}
            - {name: identity, mountPath: /etc/nvme, readOnly: true}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: dev, mountPath: /dev}
            - {name: sys, mountPath: /sys}
            - {name: run, mountPath: /run/nvwan}
            - {name: state, mountPath: /var/lib/nvwan}
            - {name: log, mountPath: /var/log/nvwan}
            - {name: data, mountPath: /data, mountPropagation: HostToContainer}
      volumes:
        - name: config
          projected:
            defaultMode: 0400
            sources:
              - configMap: {name: nvwan}
              # With the keys token, tls.crt and tls.key.
              - secret: {name: nvwan}
        - {name: identity, hostPath: {path: /etc/nvme, type: DirectoryOrCreate}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: run, hostPath: {path: /run/nvwan, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/nvwan, type: DirectoryOrCreate}}
        - {name: log, hostPath: {path: /var/log/nvwan, type: DirectoryOrCreate}}
        - {name: data, hostPath: {path: /data, type: Directory}}
