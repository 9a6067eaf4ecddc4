x-sudokuq: &sudokuq
  build: .
  init: true
  environment: &settings
    SUDOKUQ_REDIS_URL: redis://redis:6379/0
    # Passed on from your shell; an empty value means the default.
    SUDOKUQ_NAMESPACE: ${SUDOKUQ_NAMESPACE:-}
    SUDOKUQ_TTL: ${SUDOKUQ_TTL:-}
    SUDOKUQ_FAILED_TTL: ${SUDOKUQ_FAILED_TTL:-}
    SUDOKUQ_LEASE: ${SUDOKUQ_LEASE:-}
    SUDOKUQ_MAX_ATTEMPTS: ${SUDOKUQ_MAX_ATTEMPTS:-}
    SUDOKUQ_MAX_BACKLOG_MB: ${SUDOKUQ_MAX_BACKLOG_MB:-}
    SUDOKUQ_OWNER_SHARE: ${SUDOKUQ_OWNER_SHARE:-}
  depends_on:
    redis:
      condition: service_healthy

x-redis: &redis
  image: redis:7-alpine

services:
  # It has no password, so it has no port on the host. docker-compose.publish.yml gives it both.
  redis:
    <<: *redis
    # Every accepted job is on disk before its id is given out, and nothing is ever evicted.
    # A backup connects as a replica would, and is forgotten at once, so that none seems to be lost.
    command: >
      redis-server --appendonly yes --appendfsync always --save ""
      --maxmemory ${REDIS_MAXMEMORY:-1gb} --maxmemory-policy noeviction --repl-backlog-ttl 1
    volumes: ["redis-data:/data"]
    restart: unless-stopped
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 2s
      timeout: 2s
      retries: 60

  worker:
    <<: *sudokuq
    command: ["sudokuq-worker", "--concurrency", "2"]
    restart: unless-stopped
    stop_grace_period: 20s
    healthcheck:
      test: ["CMD", "sudokuq-worker", "--health"]
      interval: 10s
      timeout: 5s
      start_period: 20s

  gateway:
    <<: *sudokuq
    # Inside its container it must listen on every address; only 127.0.0.1 is published.
    # SUDOKUQ_API_TOKEN, if set, is required all the same.
    command: ["sudokuq", "serve", "--host", "0.0.0.0", "--no-auth"]
    environment:
      <<: *settings
      SUDOKUQ_API_TOKEN: ${SUDOKUQ_API_TOKEN:-}
      SUDOKUQ_API_TOKENS: ${SUDOKUQ_API_TOKENS:-}
    ports: ["127.0.0.1:8000:8000"]
    restart: unless-stopped
    stop_grace_period: 10s
    healthcheck:
      # With no space in any argument, because Podman would split it there.
      test: ["CMD", "python", "-c", "__import__('urllib.request').request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 20s

  # WEBHOOK_URL=... SUDOKUQ_WEBHOOK_SECRET=... docker compose --profile webhooks up -d
  notifier:
    <<: *sudokuq
    profiles: ["webhooks"]
    command: ["sudokuq", "notify", "${WEBHOOK_URL:-}"]
    environment:
      <<: *settings
      SUDOKUQ_WEBHOOK_SECRET: ${SUDOKUQ_WEBHOOK_SECRET:-}
    # Also after a 410, until you stop it. With on-failure, it would not come back after a reboot.
    restart: unless-stopped
    healthcheck:
      # Redis answers, and holds a notifier's place among the events.
      test: ["CMD-SHELL", "sudokuq status | grep -q ^notifier"]
      interval: 10s
      timeout: 5s
      start_period: 20s

  # docker compose run --rm producer submit examples/boards.txt --wait
  producer:
    <<: *sudokuq
    profiles: ["tools"]
    entrypoint: ["sudokuq"]
    command: ["status"]
    volumes: [".:/data:ro"]

  # docker compose run --rm restore jobs.rdb
  # Redis loads only its append-only files, so the backup becomes the first of a new set of them.
  restore:
    <<: *redis
    profiles: ["tools"]
    volumes: ["redis-data:/data", ".:/host:ro"]
    entrypoint:
      - sh
      - -ec
      - |
        if redis-cli -u redis://redis:6379 ping >/dev/null 2>&1; then
          echo "Redis is running; stop it first with: docker compose down" >&2
          exit 1
        fi
        mkdir -p restoring appendonlydir
        cp "/host/$${1:?name a backup in this folder}" restoring/backup.rdb
        redis-check-rdb restoring/backup.rdb
        echo "file backup.rdb seq 1 type b" >restoring/appendonly.aof.manifest
        sync restoring/*
        earlier=$$(mktemp -d "replaced-$$(date +%F)-XXXXXX")
        mv appendonlydir "$$earlier"
        mv restoring appendonlydir
        echo "Restored $$1. What it replaces is in /data/$$earlier."
      - restore

volumes:
  redis-data:
