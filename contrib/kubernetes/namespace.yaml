apiVersion: v1
kind: Namespace
metadata:
  name: ibsweep
  labels:
    # The pods open the host's devices.
    pod-security.kubernetes.io/enforce: privileged
