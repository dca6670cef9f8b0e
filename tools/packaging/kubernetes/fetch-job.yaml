# SPDX-License-Identifier: GPL-2.0
# Four nodes fetch one dataset into a file system that they share at /data. A pod
# that is started again continues its shard. Not run on a cluster: see service.rst.
apiVersion: batch/v1
kind: Job
metadata:
  name: nvwan-fetch
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      labels: {app: nvwan-fetch}
    spec:
      restartPolicy: OnFailure
      nodeSelector: {nvwan: dtn}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      # One shard a node, so that each has a NIC of its own.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: nvwan-fetch}
      containers:
        - name: fetch
          image: localhost/nvwan:0.2.0
          imagePullPolicy: IfNotPresent
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          # The 4 is the number of completions.
          args:
            - fetch
            - nvme+tcp://192.0.2.2/nqn.2025-01.org.example:run7
            - /data/run7
            - --shard=$(SHARD)/4
          securityContext: {privileged: true}
          volumeMounts:
            - {name: identity, mountPath: /etc/nvme, readOnly: true}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: dev, mountPath: /dev}
            - {name: sys, mountPath: /sys}
            - {name: run, mountPath: /run/nvwan}
            - {name: state, mountPath: /var/lib/nvwan}
            - {name: log, mountPath: /var/log/nvwan}
            - {name: data, mountPath: /data}
      volumes:
        - {name: identity, hostPath: {path: /etc/nvme, type: DirectoryOrCreate}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: run, hostPath: {path: /run/nvwan, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/nvwan, type: DirectoryOrCreate}}
        - {name: log, hostPath: {path: /var/log/nvwan, type: DirectoryOrCreate}}
        - {name: data, hostPath: {path: /data, type: Directory}}
