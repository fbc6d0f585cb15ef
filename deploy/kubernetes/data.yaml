# The operands and results, which the workers and the driver all mount at /data.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: mapmm-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
