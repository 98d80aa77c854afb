# Every role of Sluice, twice. An overlay adds the image, the ConfigMap sluice-project and each role's secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - accounts.yaml
  - roles.yaml
  - services.yaml
patches:
  - path: role.yaml
    target: {kind: Deployment}
  - path: spool.yaml
    target: {kind: Deployment, labelSelector: "app.kubernetes.io/component in (capture, ingest, console)"}
  - path: service.yaml
    target: {kind: Service}
labels:
  - pairs: {app.kubernetes.io/name: sluice}
    includeSelectors: true
