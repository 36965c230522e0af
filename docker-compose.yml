# Server mode on one host. Set OKULO_URL and POSTGRES_PASSWORD in .env; docs/operations.md has the steps.
name: okulo

x-okulo: &okulo
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  volumes: ["data:/data"]
  # Every setting in .env reaches Okulo, such as those for S3.
  env_file: [{path: .env, required: false}]
  environment:
    OKULO_DATA: /data
    OKULO_URL: ${OKULO_URL:?Set OKULO_URL in .env, such as https://okulo.example.org}
    OKULO_TIME_ZONE: ${OKULO_TIME_ZONE:-}
    DATABASE_URL: postgres://okulo@postgres/okulo
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis:6379/0
    OKULO_EMAIL_URL: ${OKULO_EMAIL_URL:-}
    OKULO_EMAIL_FROM: ${OKULO_EMAIL_FROM:-}
    OKULO_SMS_URL: ${OKULO_SMS_URL:-}
    OKULO_GATEWAY_NETWORKS: ${OKULO_GATEWAY_NETWORKS:-}
    OKULO_SMS_TOKEN: ${OKULO_SMS_TOKEN:-}
    OKULO_METRICS_TOKEN: ${OKULO_METRICS_TOKEN:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *okulo
    command: okulo migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *okulo
    command: okulo serve --host 0.0.0.0 --port 8000 --web-processes 2
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *okulo
    command: okulo worker

  beat:
    <<: *okulo
    command: okulo beat

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: okulo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=okulo]
      interval: 3s
      retries: 20

  # It keeps nothing: the database is the queue of record.
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, ""]

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: sh /etc/okulo/proxy
    ports: ["80:80", "443:443"]
    environment:
      OKULO_URL: ${OKULO_URL}
      OKULO_UPSTREAM: web:8000
    volumes: ["./deploy:/etc/okulo:ro", "certificates:/data"]
    depends_on: [web]

volumes:
  data:
  postgres:
  certificates:
