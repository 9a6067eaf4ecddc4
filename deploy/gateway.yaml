apiVersion: apps/v1
kind: Deployment
metadata:
  name: sudokuq-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app: sudokuq-gateway}
  template:
    metadata:
      labels: {app: sudokuq-gateway}
    spec:
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: gateway
          image: sudokuq:2.0.0
          # It refuses to start on this address unless a secret has SUDOKUQ_API_TOKEN.
          command: ["sudokuq", "serve", "--host", "0.0.0.0", "--port", "8000"]
          ports:
            - {name: http, containerPort: 8000}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            # Uploaded Parquet and Excel files are spooled here.
            - {name: tmp, mountPath: /tmp}
          envFrom:
            - secretRef: {name: sudokuq}
            - secretRef: {name: sudokuq-gateway, optional: true}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
          # Not /healthz, which needs Redis: in an outage, callers should get the gateway's 503 with
          # Retry-After, and no pod should be restarted.
          readinessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: http}
            initialDelaySeconds: 10
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: sudokuq-gateway
spec:
  selector: {app: sudokuq-gateway}
  ports:
    - {port: 80, targetPort: http}
