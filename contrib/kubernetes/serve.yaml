# ibsweep serve, for the whole fabric, at ibsweep.ibsweep.svc:9858.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ibsweep, namespace: ibsweep}
spec:
  replicas: 1
  # Two at once would share one state directory.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: ibsweep}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ibsweep}
    spec:
      # Label one node that has a port on every subnet. The state stays on that node.
      nodeSelector: {ibsweep/serve: "true"}
      # Adapters are remembered under the host's name, which would change with each pod.
      hostname: ibsweep
      automountServiceAccountToken: false
      containers:
        - name: serve
          image: ibsweep
          args: [serve, "--listen=:9858"]
          ports: [{name: http, containerPort: 9858}]
          # Not /healthz: it fails while the report is stale, which Prometheus must still see.
          readinessProbe: {tcpSocket: {port: http}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          # Mounting a device does not allow a container to open it.
          securityContext: {privileged: true, readOnlyRootFilesystem: true}
          volumeMounts:
            - {name: devices, mountPath: /dev/infiniband}
            - {name: state, mountPath: /var/lib/ibsweep}
            - {name: settings, mountPath: /etc/ibsweep, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: devices, hostPath: {path: /dev/infiniband, type: Directory}}
        - {name: state, hostPath: {path: /var/lib/ibsweep, type: DirectoryOrCreate}}
        - {name: settings, configMap: {name: ibsweep, optional: true}}
        # For SQLite's temporary files.
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: ibsweep, namespace: ibsweep}
spec:
  selector: {app.kubernetes.io/name: ibsweep}
  ports: [{name: http, port: 9858, targetPort: http}]
