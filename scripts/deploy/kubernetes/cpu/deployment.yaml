apiVersion: apps/v1
kind: Deployment
metadata:
  name: gavel
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: gavel
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  # A first start downloads the model.
  progressDeadlineSeconds: 1800
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gavel
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8008"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      # The Service would add GAVEL_ variables, and gavel reads its flags from those.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: gavel
      containers:
        - name: gavel
          image: gavel:cpu
          args: [serve, laya]
          env:
            - name: GAVEL_API_KEY
              valueFrom:
                secretKeyRef:
                  name: gavel
                  key: api-key
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef:
                  name: gavel
                  key: hf-token
                  optional: true
          ports:
            - name: http
              containerPort: 8008
          # /healthz passes while the model loads, so no startup probe is needed.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # SIGTERM closes the port at once, so the Service must forget the pod first.
            preStop:
              sleep:
                seconds: 10
          # The CPU limit also sets the number of threads.
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              cpu: "2"
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cache
              mountPath: /cache
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
