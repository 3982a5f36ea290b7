# Copy jobs/settings.toml into this folder and edit it, then:  kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cronjob.yaml]
configMapGenerator:
  - name: irl-dist
    files: [rayjob.yaml, settings.toml]
    options:
      disableNameSuffixHash: true  # rayjob.yaml names it.
