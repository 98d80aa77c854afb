# Sluice over three source databases, with Kafka, ScyllaDB and Prometheus. It is for trying things on one machine:
# the passwords are public, and only loopback ports are published. docs/deployment.md says how to use it.
name: sluice

# Some checks start a JVM or a shell, so they are frequent only until a server is up.
x-health: &health
  start_period: 5m
  start_interval: 3s
  interval: 1m
  timeout: 10s
  retries: 3

services:
  sluice:
    build: .
    image: sluice:local
    command: [up, "--listen=:7420"]
    ports: ["127.0.0.1:7420:7420"]
    environment:
      KAFKA_BROKERS: kafka:9092
      STORE_HOSTS: scylla:9042
      AUTH_URL: mongodb://mongodb:27017/auth?replicaSet=rs0
      PROFILE_URL: mysql://root:sluice@mysql:3306/profile
      BILLING_URL: postgres://postgres:sluice@postgres:5432/billing
    volumes:
      - sluice:/project
      - ./deploy/compose/project/sluice.yaml:/project/sluice.yaml:ro
      - ./deploy/compose/project/models:/project/models:ro
    stop_grace_period: 30s
    restart: on-failure
    depends_on:
      kafka: {condition: service_healthy}
      scylla: {condition: service_healthy}
      postgres: {condition: service_healthy}
      mysql: {condition: service_healthy}
      mongodb: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]

  scylla:
    image: scylladb/scylla:2026.2
    command: [--smp, "1", --memory, 1G, --overprovisioned, "1", --developer-mode, "1"]
    volumes: ["scylla:/var/lib/scylla"]
    healthcheck:
      <<: *health
      test: [CMD, cqlsh, scylla, -e, "SELECT now() FROM system.local"]

  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=2GB]
    environment: {POSTGRES_PASSWORD: sluice, POSTGRES_DB: billing}
    volumes:
      - postgres:/var/lib/postgresql
      - ./deploy/compose/seed/billing.sql:/docker-entrypoint-initdb.d/billing.sql:ro
    healthcheck:
      <<: *health
      # Over TCP, on which the server that loads the seed does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1]

  mysql:
    image: mysql:9.6
    command: [--binlog-row-metadata=FULL, --gtid-mode=ON, --enforce-gtid-consistency=ON]
    environment: {MYSQL_ROOT_PASSWORD: sluice, MYSQL_DATABASE: profile}
    volumes:
      - mysql:/var/lib/mysql
      - ./deploy/compose/seed/profile.sql:/docker-entrypoint-initdb.d/profile.sql:ro
    healthcheck:
      <<: *health
      test: [CMD, mysqladmin, ping, --host, 127.0.0.1, --password=sluice]

  mongodb:
    # 8.0 does not start on Linux 6.19 to 7.0.13.
    image: mongo:7.0
    command: [--replSet, rs0, --bind_ip_all]
    volumes:
      - mongodb:/data/db
      - ./deploy/compose/seed:/seed:ro
    healthcheck:
      <<: *health
      test: [CMD, mongosh, --quiet, /seed/auth.js]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

volumes:
  sluice:
  kafka:
  scylla:
  postgres:
  mysql:
  mongodb:
