# The scheduler adds the model's name to the arguments, and sets the resources and service account that the model names.
apiVersion: v1
kind: PodTemplate
metadata: {name: sluice-run, labels: {app.kubernetes.io/name: sluice}}
template:
  metadata:
    labels: {app.kubernetes.io/name: sluice, app.kubernetes.io/component: run}
  spec:
    serviceAccountName: sluice
    automountServiceAccountToken: false
    enableServiceLinks: false
    restartPolicy: Never
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      runAsGroup: 65532
      fsGroup: 65532
      seccompProfile: {type: RuntimeDefault}
    initContainers:
      - name: unpack
        image: sluice
        args: [deploy, unpack, /archive/project.tar.gz]
        workingDir: /project
        resources: {requests: {cpu: 10m, memory: 256Mi}, limits: {memory: 256Mi}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts:
          - {name: project, mountPath: /project}
          - {name: archive, mountPath: /archive, readOnly: true}
    containers:
      - name: sluice
        image: sluice
        args: [deploy, work, --log-json, --verbose]
        workingDir: /project
        resources: {requests: {cpu: 250m, memory: 1Gi, ephemeral-storage: 1Gi}, limits: {memory: 1Gi}}
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
          - {name: project, mountPath: /project}
          - {name: tmp, mountPath: /tmp}
    volumes:
      - {name: tmp, emptyDir: {}}
      - {name: project, emptyDir: {}}
      - {name: archive, configMap: {name: sluice-project}}
