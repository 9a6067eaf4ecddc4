apiVersion: apps/v1
kind: Deployment
metadata:
  name: sudokuq-worker
spec:
  # No replicas here: autoscaler.yaml owns that number.
  selector:
    matchLabels: {app: sudokuq-worker}
  template:
    metadata:
      labels: {app: sudokuq-worker}
    spec:
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: worker
          image: sudokuq:2.0.0
          command: ["sudokuq-worker", "--concurrency", "2"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            # The health check reads a file that the worker keeps here.
            - {name: tmp, mountPath: /tmp}
          envFrom:
            - secretRef: {name: sudokuq}
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            exec: {command: ["sudokuq-worker", "--health"]}
            periodSeconds: 10
            timeoutSeconds: 5
          # Patient, because the check also fails while Redis is away, which no restart mends.
          livenessProbe:
            exec: {command: ["sudokuq-worker", "--health"]}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 9
