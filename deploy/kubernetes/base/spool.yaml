# For the roles that keep a whole transaction, upload or download on disk. A pod that uses more than it asked for is
# the first to be evicted from a full node. There is no limit, which would end it at the same transaction each time.
apiVersion: apps/v1
kind: Deployment
metadata: {name: spooling-role}
spec:
  template:
    spec:
      containers:
        - name: sluice
          resources: {requests: {ephemeral-storage: 4Gi}}
