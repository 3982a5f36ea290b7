# Creates the RayJob every night. The store's own lock keeps overlapping runs apart.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: irl-dist-nightly
spec:
  # After the service day has ended and its logs have arrived.
  schedule: "30 4 * * *"
  timeZone: America/Los_Angeles
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 43200
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          serviceAccountName: irl-dist-nightly
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
          containers:
            - name: submit
              image: registry.k8s.io/kubectl:v1.32.0
              command: [kubectl, create, --filename, /etc/irl-dist/rayjob.yaml]
              securityContext:
                allowPrivilegeEscalation: false
              volumeMounts:
                - {name: settings, mountPath: /etc/irl-dist, readOnly: true}
          volumes:
            - name: settings
              configMap:
                name: irl-dist
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: irl-dist-nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: irl-dist-nightly
rules:
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: irl-dist-nightly
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: irl-dist-nightly
subjects:
  - kind: ServiceAccount
    name: irl-dist-nightly
