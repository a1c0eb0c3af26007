apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: gavel-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
