# kubectl apply -k contrib/kubernetes
resources: [namespace.yaml, detector.yaml, serve.yaml]

# Set newName and newTag to where you pushed the images of the Dockerfile.
images:
  - {name: ibsweep, newName: ibsweep, newTag: latest}
  - {name: ibsweep-detector, newName: ibsweep-detector, newTag: latest}
