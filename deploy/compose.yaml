# Arbor on one machine. docs/operations.md says how to make the two files that it needs: .env and auth.yaml.
name: arbor

x-arbor: &arbor
  build: ..
  environment:
    ARBOR_DATABASE_URL: postgres://arbor@postgres/arbor
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in deploy/.env}
  read_only: true
  cap_drop: [ALL]

x-server: &server
  <<: *arbor
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    migrate: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    interval: 10s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: arbor
      POSTGRES_PASSWORD: *password
    volumes: ["data:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, because the server that the image starts during its setup listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, arbor]
      interval: 2s
      retries: 30

  migrate:
    <<: *arbor
    command: [arbor, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *server
    command: [arbor, serve, --auth-config, /run/secrets/auth]
    secrets: [auth]
    ports: ["127.0.0.1:8080:8080"]

  collector:
    <<: *server
    command: [arbor-gc]

secrets:
  auth: {file: auth.yaml}

volumes:
  data:
