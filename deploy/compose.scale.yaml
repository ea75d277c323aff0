# Two gateways and two workers, on PostgreSQL and a Temporal cluster. See docs/deploy.md.
name: holdfast-scale

x-environment: &environment
  HOLDFAST_DATABASE__URL: postgres://holdfast@postgres/holdfast?sslmode=disable
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in deploy/.env, for example to the output of openssl rand -hex 24}
  HOLDFAST_TEMPORAL__ADDRESS: temporal:7233
  HOLDFAST_SANDBOX__TIER: docker
  HOLDFAST_TOKEN: ${HOLDFAST_TOKEN:?set the owner's token in deploy/.env}
  ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}

x-holdfast: &holdfast
  image: holdfast
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - {path: .env, required: false}
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_healthy}

x-gateway: &gateway
  <<: *holdfast
  volumes:
    - home:/data

# Only workers run commands, so only they hold Docker's socket.
x-worker: &worker
  <<: *holdfast
  volumes:
    - home:/data
    - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock

services:
  # Each process is a service, not a replica, because its host id must outlast its container.
  gateway-1:
    <<: *gateway
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    ports:
      - 127.0.0.1:18789:18789
    environment:
      <<: *environment
      HOLDFAST_CLUSTER__ROLE: gateway
      HOLDFAST_CLUSTER__HOST_ID: gateway-1
      HOLDFAST_URL: http://127.0.0.1:18789
  gateway-2:
    <<: *gateway
    ports:
      - 127.0.0.1:18790:18790
    environment:
      <<: *environment
      HOLDFAST_CLUSTER__ROLE: gateway
      HOLDFAST_CLUSTER__HOST_ID: gateway-2
      HOLDFAST_GATEWAY__PORT: "18790"
      HOLDFAST_URL: http://127.0.0.1:18790
  worker-1:
    <<: *worker
    environment:
      <<: *environment
      HOLDFAST_CLUSTER__ROLE: worker
      HOLDFAST_CLUSTER__HOST_ID: worker-1
  worker-2:
    <<: *worker
    environment:
      <<: *environment
      HOLDFAST_CLUSTER__ROLE: worker
      HOLDFAST_CLUSTER__HOST_ID: worker-2

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each Temporal server may open 120 connections, and each Holdfast process 14.
    command: [postgres, -c, max_connections=400]
    shm_size: 256m
    environment:
      POSTGRES_USER: holdfast
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that sets up a new database answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, holdfast]
      interval: 3s
      retries: 40

  # Creates Temporal's two databases, or brings them up to date.
  temporal-schema:
    image: temporalio/admin-tools:1.32.1
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: holdfast
      SQL_PASSWORD: *password
    command:
      - sh
      - -ec
      - |
        prepare() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-name "postgresql/v12/$$2"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  # Each replica runs all four of Temporal's services. They find each other through the database.
  temporal:
    image: temporalio/server:1.32.1
    restart: unless-stopped
    deploy: {replicas: 2}
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: holdfast
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      # This cannot be changed after the first start.
      NUM_HISTORY_SHARDS: "64"
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
      TEMPORAL_ALLOW_NO_AUTH: "true"
      LOG_LEVEL: warn
    configs:
      - {source: temporal, target: /etc/temporal/dynamic.yaml}
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:7243/api/v1/system-info"]
      interval: 3s
      retries: 40

configs:
  temporal:
    content: |
      # Holdfast uses its search attributes as soon as it has created them.
      system.forceSearchAttributesCacheRefreshOnRead:
        - value: true

volumes:
  home:
  postgres:
