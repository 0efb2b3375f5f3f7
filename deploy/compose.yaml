# The server on Mosquitto and PostgreSQL. See docs/production.md.
name: pocketrec

x-pocketrec: &pocketrec
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    POCKETREC_SERVER_DATABASE_URL: postgresql://pocketrec@postgres/pocketrec
    POCKETREC_SERVER_BROKER_HOST: mosquitto
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in deploy/.env}
  volumes:
    - data:/var/lib/pocketrec
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web:
    <<: *pocketrec
    command: [serve, --only, web]
    ports:
      # The console speaks plain HTTP, so it stays on this machine.
      - 127.0.0.1:8470:8470
      - 8471:8471
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8470/healthz')"]
      start_period: 30s

  ingest:
    <<: *pocketrec
    command: [serve, --only, ingest]
    deploy:
      replicas: 2

  jobs:
    <<: *pocketrec
    command: [serve, --only, jobs]

  mosquitto:
    <<: *pocketrec
    command: [mosquitto]
    ports:
      - 8472:8472
    ulimits:
      nofile: 524288

  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: pocketrec
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: the server that runs during the first set-up listens on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, pocketrec]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  postgres:
