apiVersion: apps/v1
kind: Deployment
metadata: {name: every-role}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      enableServiceLinks: false
      # The wait before the stop, and the time that Sluice gives its work and then its requests.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: sluice}}
          matchLabelKeys: [app.kubernetes.io/component]
      initContainers:
        - name: unpack
          image: sluice
          args: [deploy, unpack, /archive/project.tar.gz]
          workingDir: /project
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: project, mountPath: /project}
            - {name: archive, mountPath: /archive, readOnly: true}
      containers:
        - name: sluice
          image: sluice
          args: [up, --log-json, "--only=$(SLUICE_ROLE)", "--listen=:7420", "--advertise=$(SLUICE_SCHEME)://$(SLUICE_POD_IP):7420"]
          workingDir: /project
          env:
            - name: SLUICE_ROLE
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}}
            - name: SLUICE_POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: SLUICE_SCHEME, value: http}
          ports: [{name: api, containerPort: 7420}]
          startupProbe: {httpGet: {path: /healthz, port: api}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: api}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: api}, timeoutSeconds: 5, periodSeconds: 5}
          lifecycle:
            # Services go on sending a pod requests for a moment after it is told to stop.
            preStop: {sleep: {seconds: 5}}
          resources: {requests: {cpu: 100m, memory: 512Mi, ephemeral-storage: 1Gi}, limits: {memory: 2Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: project, mountPath: /project}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: project, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: archive, configMap: {name: sluice-project}}
