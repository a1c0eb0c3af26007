# One download for all replicas. Prepared weights stay with each pod.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: gavel
      spec:
        template:
          spec:
            containers:
              - name: gavel
                env:
                  - name: HF_HOME
                    value: /models
                volumeMounts:
                  - name: models
                    mountPath: /models
            volumes:
              - name: models
                persistentVolumeClaim:
                  claimName: gavel-models
