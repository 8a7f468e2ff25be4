# Brabo behind TLS, with two workers. It reads .env, which you make from env.example. See docs/operations/deploy.md.
name: brabo

x-brabo: &brabo
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      PACKAGES: ${PACKAGES:-}
  init: true
  env_file: .env
  environment:
    BRABO_SECRET_KEY: ${BRABO_SECRET_KEY:?Set it in .env}
    DATABASE_URL: postgres://brabo:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/brabo
    REDIS_URL: redis://redis:6379/0
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *brabo
  command: [brabo, worker]
  # bubblewrap makes namespaces, mounts file systems and mounts a new /proc. Docker forbids each by default.
  security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: brabo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=brabo]
      interval: 3s
      retries: 40
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
    restart: unless-stopped

  migrate:
    <<: *brabo
    command: [brabo, migrate]
    volumes: ["web:/var/lib/brabo"]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *brabo
    command: [brabo, web, --host, 0.0.0.0, --trust-proxy, 172.30.84.0/24]
    volumes: ["web:/var/lib/brabo", "sockets:/tmp"]
    networks: [default, edge]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8470/healthz"]
      start_period: 60s

  # It has no port. The web server shows it to owners, through a socket in /tmp.
  flower:
    <<: *brabo
    command: [brabo, flower]
    volumes: ["web:/var/lib/brabo", "sockets:/tmp"]

  # Each worker needs a volume of its own, so add a service instead of scaling one.
  worker-1:
    <<: *worker
    volumes: ["worker-1:/var/lib/brabo"]

  worker-2:
    <<: *worker
    volumes: ["worker-2:/var/lib/brabo"]

  proxy:
    image: caddy:2
    environment:
      BRABO_URL: ${BRABO_URL:?Set it in .env}
      BRABO_UPSTREAM: web:8470
    ports: ["80:80", "443:443"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    networks: [edge]
    restart: unless-stopped

networks:
  edge:
    ipam:
      config:
        - subnet: 172.30.84.0/24

volumes:
  certificates:
  postgres:
  sockets:
  web:
  worker-1:
  worker-2:
