# Rules for Prometheus, not a Kubernetes manifest: name this file under `rule_files`.
# Every gateway reports the same figures from Redis, so the rules take the largest in each scrape
# job. Only the count of requests is each gateway's own, and is summed.
groups:
  - name: sudokuq
    rules:
      - alert: SudokuqNoGateway
        expr: absent(sudokuq_redis_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is scraped, so no other alert on sudokuq can fire.

      - alert: SudokuqRedisAway
        expr: min by (job) (sudokuq_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A gateway cannot reach Redis, or a part of its cluster.

      - alert: SudokuqServerErrors
        # Without probes and scrapes, which would outnumber the calls of a quiet service.
        expr: |
          sum by (job) (rate(sudokuq_http_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
            / sum by (job) (rate(sudokuq_http_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateways answer {{ $value | humanizePercentage }} of calls with a server error.

      - alert: SudokuqNoWorker
        expr: max by (job) (sudokuq_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker is alive, so nothing is checked or recovered.

      - alert: SudokuqWorkWaits
        # Put your own deadline here, in seconds.
        expr: max by (job) (sudokuq_oldest_wait_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Boards have waited {{ $value | humanizeDuration }} for a worker. Add workers.

      - alert: SudokuqBacklogFull
        # 256 is SUDOKUQ_MAX_BACKLOG_MB. A large job's producer waits from three quarters of it on.
        expr: max by (job) (sudokuq_backlog_bytes) > 0.7 * 256 * 2^20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backlog stays full, so producers are waiting.

      - alert: SudokuqJobsFailed
        expr: max by (job) (increase(sudokuq_jobs_total{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A job has failed. `sudokuq list --state failed` names it.

      - alert: SudokuqChunksResent
        # For longer than its window, so that one lost worker is no alarm.
        expr: max by (job) (increase(sudokuq_chunks_resent_total[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying, or stand still for longer than the lease.

      - alert: SudokuqNotifierBehind
        expr: max by (job, name) (sudokuq_notifier_behind_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: The notifier {{ $labels.name }} has stopped, or its receiver refuses events.

      - alert: SudokuqWebhooksLost
        expr: max by (job, name) (delta(sudokuq_notifier_expired[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Events expired before the notifier {{ $labels.name }} had delivered them.

      - alert: SudokuqRedisMemory
        # These two come from redis_exporter. If it watches other servers too, add a selector.
        expr: redis_memory_used_bytes / (redis_memory_max_bytes > 0) > 0.6
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis has used {{ $value | humanizePercentage }} of its memory, and will soon refuse submits.
