apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gavel
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: gavel
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # One request being computed and one waiting. It needs a custom metrics adapter.
    - type: Pods
      pods:
        metric:
          name: gavel_queue_requests
        target:
          type: AverageValue
          averageValue: "2"
  behavior:
    # A replica is slow to start, so keep it through a lull.
    scaleDown:
      stabilizationWindowSeconds: 600
