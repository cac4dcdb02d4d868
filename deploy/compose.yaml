# TraceJury with PostgreSQL and Redis on one host. Settings go in .env: see docs/deploying.md.
name: tracejury

x-tracejury: &tracejury
  image: tracejury
  pull_policy: never
  env_file: .env
  environment:
    TRACEJURY_BASE_URL: ${TRACEJURY_BASE_URL:?set it in .env}
    TRACEJURY_SECRET_KEY: ${TRACEJURY_SECRET_KEY:?set it in .env}
    DATABASE_URL: postgres://tracejury:${POSTGRES_PASSWORD:?set it in .env}@postgres/tracejury
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/var/lib/tracejury
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  logging:
    driver: local
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *tracejury
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [migrate, --noinput]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *tracejury
    command: [web, --host, 0.0.0.0]
    # For an https proxy on this host.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *tracejury
    command: [worker]

  beat:
    <<: *tracejury
    command: [beat]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: tracejury
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 1gb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tracejury]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    # It holds nothing that must last: pending work is in the database.
    command: [redis-server, --save, "", --appendonly, "no"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
