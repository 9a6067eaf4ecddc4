apiVersion: apps/v1
kind: Deployment
metadata:
  name: sudokuq-notifier
spec:
  # Several may run, and share the events. With no webhooks to send, leave this file out.
  # After a 410, Kubernetes starts it again, in the end every five minutes. Scale it to 0 then.
  replicas: 1
  selector:
    matchLabels: {app: sudokuq-notifier}
  template:
    metadata:
      labels: {app: sudokuq-notifier}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
      containers:
        - name: notifier
          image: sudokuq:2.0.0
          command: ["sudokuq", "notify", "$(WEBHOOK_URL)", "--name", "default"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          envFrom:
            - secretRef: {name: sudokuq}
            - secretRef: {name: sudokuq-notifier, optional: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
