# The workers. They need data.yaml and the Secret mapmm-key; see docs/deploy.md.
apiVersion: v1
kind: Service
metadata:
  name: mapmm-workers
spec:
  # Headless: the name stands for the addresses of all ready workers.
  clusterIP: None
  selector: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: worker}
  ports:
    - {name: mapmm, port: 7946}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mapmm-workers
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: worker}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mapmm-workers
spec:
  replicas: 3
  # Workers of two versions may refuse each other.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: worker}
    spec:
      # On SIGTERM a worker finishes its running tasks.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: mapmm
          command: [worker, --listen, $(POD_IP), --join, mapmm-workers, --data-dir, /data, --scratch, /scratch, --json]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: MAPMM_THREADS
              valueFrom: {resourceFieldRef: {resource: limits.cpu}}
            # The cap is the request. The rest of the limit is for the page cache and the probes.
            - name: MAPMM_MEMORY
              valueFrom: {resourceFieldRef: {resource: requests.memory}}
            - {name: MAPMM_KEY_FILE, value: /etc/mapmm/cluster.key}
            # The probes ask this pod's own worker.
            - {name: MAPMM_CLUSTER, value: $(POD_IP)}
          ports:
            - {name: mapmm, containerPort: 7946}
          resources:
            requests: {cpu: 4, memory: 6Gi, ephemeral-storage: 20Gi}
            limits: {cpu: 4, memory: 8Gi, ephemeral-storage: 20Gi}
          # Nothing answers without the key, so the probes are the driver. It passes
          # whether or not other workers are up, but may wait 6 s for a silent one.
          readinessProbe:
            exec: {command: [driver, status]}
            periodSeconds: 15
            timeoutSeconds: 15
          livenessProbe:
            exec: {command: [driver, status]}
            periodSeconds: 60
            timeoutSeconds: 30
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /etc/mapmm, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: key
          secret: {secretName: mapmm-key, defaultMode: 0440}
        - name: data
          persistentVolumeClaim: {claimName: mapmm-data}
        - name: scratch
          emptyDir: {}
