# A node-problem-detector that only runs ibsweep qualify, and sets the node condition
# InfiniBandProblem. It can run beside the cluster's own.
apiVersion: v1
kind: ConfigMap
metadata: {name: ibsweep-detector, namespace: ibsweep}
data:
  # skip_initial_status keeps a restart from calling a faulty node healthy before its first check.
  ibsweep.json: |
    {
      "plugin": "custom",
      "source": "ibsweep",
      "pluginConfig": {"invoke_interval": "60s", "timeout": "20s", "skip_initial_status": true},
      "conditions": [
        {"type": "InfiniBandProblem", "reason": "NoFaultFound", "message": "ibsweep found no critical fault on this host"}
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "InfiniBandProblem",
          "reason": "HostUnfit",
          "path": "/usr/share/ibsweep/contrib/kubernetes/npd-plugin.sh"
        }
      ]
    }
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: ibsweep-detector, namespace: ibsweep}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ibsweep-detector}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-problem-detector"}
subjects: [{kind: ServiceAccount, name: ibsweep-detector, namespace: ibsweep}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ibsweep-detector, namespace: ibsweep}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ibsweep-detector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ibsweep-detector}
    spec:
      # To qualify, a host without InfiniBand is unfit.
      nodeSelector: {ibsweep/qualify: "true"}
      # A node that was tainted for its fault must still be seen to recover.
      tolerations: [{operator: Exists}]
      serviceAccountName: ibsweep-detector
      # This also gives the pod the host's name, under which its adapters are remembered.
      hostNetwork: true
      containers:
        - name: detector
          image: ibsweep-detector
          command:
            - /node-problem-detector
            - --config.custom-plugin-monitor=/etc/ibsweep-detector/ibsweep.json
            # The cluster's own detector may have these ports.
            - --port=0
            - --prometheus-port=0
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 10m, memory: 100Mi}
          # Mounting a device does not allow a container to open it.
          securityContext: {privileged: true}
          volumeMounts:
            - {name: devices, mountPath: /dev/infiniband}
            - {name: state, mountPath: /var/lib/ibsweep}
            - {name: settings, mountPath: /etc/ibsweep, readOnly: true}
            - {name: detector, mountPath: /etc/ibsweep-detector, readOnly: true}
      volumes:
        # The pod must start even if the driver has not, to report just that.
        - {name: devices, hostPath: {path: /dev/infiniband, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/ibsweep, type: DirectoryOrCreate}}
        - {name: settings, configMap: {name: ibsweep, optional: true}}
        - {name: detector, configMap: {name: ibsweep-detector}}
