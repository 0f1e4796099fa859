# docker compose up                      one node, Postgres and Jaeger
# docker compose --profile cluster up    three nodes behind nginx, with etcd, on the same data
# Parley is at http://localhost:8080 and Jaeger at http://localhost:16686. See docs/deployment.md.
name: parley

x-environment: &environment
  PARLEY_SECRET: ${PARLEY_SECRET:?put 32 or more random characters in .env}
  PGPASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
  DATABASE_URL: postgres://parley@postgres/parley?sslmode=disable
  OPENAI_API_KEY: ${OPENAI_API_KEY:-}
  OPENAI_BASE_URL: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
  OPENAI_MODEL: ${OPENAI_MODEL:-gpt-5-mini}
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-parley: &parley
  build: .
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 60s # twice limits.shutdown_grace, and a little

x-node: &node
  <<: *parley
  profiles: [cluster]
  volumes: ["./docs/deploy/cluster.yaml:/data/parley.yaml:ro"]
  depends_on:
    postgres: {condition: service_healthy}
    etcd: {condition: service_healthy}
    jaeger: {condition: service_started}

x-node-environment: &node-environment
  <<: *environment
  CLUSTER_SECRET: ${CLUSTER_SECRET:-}
  ETCD_URL: http://etcd:2379

services:
  parley:
    <<: *parley
    profiles: [""] # only when no profile is named
    environment: *environment
    volumes: ["./docs/deploy/parley.yaml:/data/parley.yaml:ro"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      jaeger: {condition: service_started}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=parley]
      interval: 2s
      retries: 30

  jaeger:
    image: jaegertracing/jaeger:2.15.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

  node1: {<<: *node, environment: {<<: *node-environment, NODE: node1}}
  node2: {<<: *node, environment: {<<: *node-environment, NODE: node2}}
  node3: {<<: *node, environment: {<<: *node-environment, NODE: node3}}

  etcd:
    image: gcr.io/etcd-development/etcd:v3.6.5
    profiles: [cluster]
    restart: unless-stopped
    command:
      - /usr/local/bin/etcd
      - --data-dir=/etcd-data
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
      - --auto-compaction-retention=1h
    volumes: ["etcd:/etcd-data"]
    healthcheck:
      test: [CMD, /usr/local/bin/etcdctl, endpoint, health]
      interval: 2s
      retries: 30

  proxy:
    image: nginx:1.28
    profiles: [cluster]
    restart: unless-stopped
    volumes: ["./docs/deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [node1, node2, node3]

volumes:
  postgres:
  etcd:
