# One product on the workers. Edit the driver's command, and run it with "kubectl create -f".
apiVersion: batch/v1
kind: Job
metadata:
  generateName: mapmm-
spec:
  # A pod that finds no worker is tried again, for about ten minutes in all.
  backoffLimit: 6
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # The driver has already retried whatever is worth it.
      - action: FailJob
        onExitCodes: {containerName: driver, operator: In, values: [1, 2]}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {app.kubernetes.io/name: mapmm, app.kubernetes.io/component: driver}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: find-workers
          image: mapmm
          command: [driver, status, --cluster, mapmm-workers, --key-file, /etc/mapmm/cluster.key]
          resources:
            limits: {cpu: 1, memory: 128Mi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: key, mountPath: /etc/mapmm, readOnly: true}
      containers:
        - name: driver
          image: mapmm
          command: [driver, multiply, X.npy, W.npy, -o, Y.npy]
          workingDir: /data
          env:
            - {name: MAPMM_CLUSTER, value: mapmm-workers}
            - {name: MAPMM_KEY_FILE, value: /etc/mapmm/cluster.key}
            - {name: MAPMM_SCRATCH, value: /scratch}
            - name: MAPMM_THREADS
              valueFrom: {resourceFieldRef: {resource: limits.cpu}}
            - name: MAPMM_MEMORY
              valueFrom: {resourceFieldRef: {resource: requests.memory}}
          resources:
            requests: {cpu: 2, memory: 1536Mi, ephemeral-storage: 20Gi}
            limits: {cpu: 2, memory: 2Gi, ephemeral-storage: 20Gi}
          securityContext: *confined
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
