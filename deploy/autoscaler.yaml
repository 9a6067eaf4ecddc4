# KEDA reads REDIS_ADDRESS and REDIS_PASSWORD from the worker's environment.
# With TLS, add enableTLS: "true" to each trigger. List names start with SUDOKUQ_NAMESPACE.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sudokuq-worker
spec:
  scaleTargetRef: {name: sudokuq-worker}
  # Never zero: workers are also what recovers lost work, which no queue's length shows.
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: redis
      metadata: {listName: "sudokuq:bulk", listLength: "40", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
    - type: redis
      metadata: {listName: "sudokuq:small", listLength: "5000", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
    - type: redis
      metadata: {listName: "sudokuq", listLength: "200", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
