apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../cpu
components:
  - ../shared-cache
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: gavel
      spec:
        # A rollout must not wait for a spare GPU.
        strategy:
          rollingUpdate:
            maxUnavailable: 1
            maxSurge: 0
        template:
          spec:
            tolerations:
              - key: nvidia.com/gpu
                operator: Exists
                effect: NoSchedule
            containers:
              - name: gavel
                image: gavel:cuda
                resources:
                  requests:
                    cpu: "4"
                    memory: 16Gi
                  limits:
                    cpu: null
                    memory: 16Gi
                    nvidia.com/gpu: 1
  # A GPU takes several requests in one pass.
  - target:
      kind: HorizontalPodAutoscaler
    patch: |
      - op: replace
        path: /spec/metrics/0/pods/target/averageValue
        value: "16"
