# In place of ../autoscaler.yaml, on a Redis Cluster. KEDA reads REDIS_ADDRESSES (host:port, with
# commas between them) and REDIS_PASSWORD from the worker's environment. List names start with
# SUDOKUQ_NAMESPACE. For a user name add usernameFromEnv, and for TLS enableTLS: "true".
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sudokuq-worker
spec:
  scaleTargetRef: {name: sudokuq-worker}
  # Never zero: workers are also what recovers lost work, which no queue's length shows.
  minReplicaCount: 1
  maxReplicaCount: 24
  # These two lists stand for the work of all shards. ../autoscaler.yaml says what bounds them.
  triggers:
    - type: redis-cluster
      metadata: {listName: "sudokuq:{hub}:bulk", listLength: "2", addressesFromEnv: REDIS_ADDRESSES, passwordFromEnv: REDIS_PASSWORD}
    - type: redis-cluster
      metadata: {listName: "sudokuq:{hub}:small", listLength: "12", addressesFromEnv: REDIS_ADDRESSES, passwordFromEnv: REDIS_PASSWORD}
