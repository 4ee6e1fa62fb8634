# PostgreSQL, an S3 server, the API and two workers, on one machine. docs/deployment.md says how to start it.
name: chancery

x-settings: &settings # Neither server is reachable from outside this project's network, so both go without TLS.
  CHANCERY_DATABASE_URL: postgres://chancery@postgres:5432/chancery?sslmode=disable
  CHANCERY_S3_URL: s3://chancery/vault?endpoint=http://s3:8333&allowInsecure=true
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
  AWS_ACCESS_KEY_ID: chancery
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?Set it in deploy/.env}
  CHANCERY_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8080}
  CHANCERY_ALLOW_DISK_WORKSPACE: "false"

x-chancery: &chancery
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  depends_on:
    postgres:
      condition: service_healthy
    s3:
      condition: service_healthy
  # One data directory makes the containers one host, with one master key, which the first of them makes.
  volumes:
    - data:/var/lib/chancery
  # Compose cannot exempt an exit status. A PKCS#11 PIN that was refused is noted in the volume, and not offered again.
  restart: unless-stopped
  init: true
  # Above drainTime, with time left for the purges.
  stop_grace_period: 40s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Plaintext is in memory, which is neither dumped nor swapped. memoryBudget is a quarter of the limit.
  ulimits:
    core: 0
  mem_limit: 4g
  memswap_limit: 4g

services:
  api:
    <<: *chancery
    command: [serve, --no-worker]
    environment:
      <<: *settings
      # The port is published on loopback only. Clients on other machines need a proxy that ends TLS.
      CHANCERY_TLS_PROXY: "true"
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, node, --eval, "fetch('http://127.0.0.1:8080/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *chancery
    command: [worker]
    environment: *settings
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: chancery
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chancery]
      interval: 5s
      start_period: 60s

  s3:
    image: chrislusf/seaweedfs:4.18
    # Its other parts ask for no credentials, so they listen only inside the container.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: chancery
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?Set it in deploy/.env}
    volumes:
      - s3:/data
    restart: unless-stopped
    stop_grace_period: 60s
    healthcheck:
      # Healthy once the bucket is there, which the first check makes.
      test:
        - CMD-SHELL
        - >-
          ask() { echo "$$1" | weed shell -master=127.0.0.1:9333; };
          ask s3.bucket.list | grep -qw chancery || { ask 's3.bucket.create -name chancery'; exit 1; }
      interval: 5s
      start_period: 120s

volumes:
  data:
  postgres:
  s3:
