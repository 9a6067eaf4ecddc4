# KEDA reads REDIS_ADDRESS and REDIS_PASSWORD from the worker's environment, not SUDOKUQ_REDIS_URL.
# List names start with SUDOKUQ_NAMESPACE. The triggers assume database 0, no user name, no TLS and
# no Sentinel. Otherwise, change each trigger:
#   another database  add databaseIndex: "N"
#   a user name       add usernameFromEnv
#   TLS               add enableTLS: "true"
#   Sentinel          use type: redis-sentinel, with addressesFromEnv (the Sentinels) in place of
#                     addressFromEnv; add sentinelMasterFromEnv and, if they need a login,
#                     sentinelUsernameFromEnv and sentinelPasswordFromEnv
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: sudokuq-worker
spec:
  scaleTargetRef: {name: sudokuq-worker}
  # Never zero: workers are also what recovers lost work, which no queue's length shows.
  minReplicaCount: 1
  maxReplicaCount: 8
  # A message stands for a bulk chunk, or for up to 64 small jobs. The backlog's limit bounds
  # the lists: by default, one named owner's large job gets about 100 messages. So if you raise
  # maxReplicaCount, lower listLength or raise SUDOKUQ_MAX_BACKLOG_MB in proportion.
  triggers:
    - type: redis
      metadata: {listName: "sudokuq:bulk", listLength: "10", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
    - type: redis
      metadata: {listName: "sudokuq:small", listLength: "40", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
    - type: redis
      metadata: {listName: "sudokuq", listLength: "200", addressFromEnv: REDIS_ADDRESS, passwordFromEnv: REDIS_PASSWORD}
