# The live service. Set its store below, then:
#   kubectl create secret generic irl-dist-token --from-literal=token="$(openssl rand -hex 24)"
#   kubectl apply -f serve.yaml
# The Service is reachable inside the cluster only. For phones, add an Ingress or a Gateway with TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: irl-dist-serve
  labels: &labels
    app.kubernetes.io/name: irl-dist
    app.kubernetes.io/component: serve
spec:
  # One process must hear every cab. A second would split the positions, and neither could coordinate.
  replicas: 1
  # A new pod takes over once it is ready, and knows each cab again from its next position.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: irl-dist:0.3.0
          command: [irl-dist, serve, "s3://fleet/store", --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: IRL_DIST_TOKEN
              valueFrom:
                secretKeyRef: {name: irl-dist-token, key: token}
            - {name: NUMBA_CACHE_DIR, value: /tmp/numba}
          envFrom:
            # AWS_ variables. Reading the store is all that they need allow.
            - secretRef:
                name: irl-dist-s3
          # A new pod compiles its kernels before it listens.
          startupProbe:
            httpGet: &health {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: *health
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive for a moment after a pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            # Two versions are in memory while one replaces the other.
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {sizeLimit: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: irl-dist-serve
spec:
  selector:
    app.kubernetes.io/name: irl-dist
    app.kubernetes.io/component: serve
  ports:
    - {name: http, port: 8000, targetPort: http}
