# One nightly run, on a Ray cluster that lives as long as the run:  kubectl create -f rayjob.yaml
# Needs KubeRay 1.6 or later, the ConfigMap of kustomization.yaml, and a Secret irl-dist-s3 of AWS_ variables.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: irl-dist-nightly-
  labels:
    app.kubernetes.io/name: irl-dist
spec:
  entrypoint: python /app/jobs/nightly.py --config /etc/irl-dist/settings.toml
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 14400
  rayClusterSpec:
    rayVersion: "2.61.0"
    # KubeRay binds every address, so each request must carry the cluster's token.
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # The head runs the driver and no actors.
      template: &pod
        spec:
          securityContext:
            runAsNonRoot: true
          containers:
            - name: ray
              image: irl-dist:0.3.0
              envFrom:
                - secretRef:
                    name: irl-dist-s3
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - {name: settings, mountPath: /etc/irl-dist, readOnly: true}
          volumes:
            - name: settings
              configMap:
                name: irl-dist
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template: *pod
