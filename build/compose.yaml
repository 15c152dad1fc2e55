# Purser's core, and two examples of an agent beside it. See docs/reference/servers.md.
name: purser

x-confined: &confined # Process 1 ignores SIGTERM until it has a handler, and has to collect the children of others.
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  core:
    <<: *confined
    build: { context: .., dockerfile: build/Dockerfile }
    image: purser
    pull_policy: never
    restart: unless-stopped
    # A stopping core waits for the answers that it has paid for. With none in flight it ends at once.
    stop_grace_period: 245m
    network_mode: service:loopback
    environment:
      PURSER_KEY_FILE: /run/secrets/wallet_key
      PURSER_HTTP_TOKEN: &token ${PURSER_HTTP_TOKEN:?Put it in build/.env, as docs/reference/servers.md shows}
    secrets: [wallet_key]
    volumes:
      - data:/srv/purser
      - agent:/srv/purser/agent
      - type: bind
        source: ${PURSER_OWNER_DIR:-/etc/purser}/policy
        target: /etc/purser/policy
        bind: { create_host_path: false }

  # Holds the network that the core shares. If the core held it, each restart of the core would cut its agents off.
  loopback:
    <<: *confined
    image: node:24-bookworm-slim
    user: "65534:65534"
    restart: unless-stopped
    command: [sleep, infinity]

  # Has only the agent socket and the downloads. Put your own image and command here.
  socket-agent:
    <<: *confined
    profiles: [examples]
    image: purser
    pull_policy: never
    command: [purser, status]
    healthcheck: { disable: true }
    user: "4021:4021"
    group_add: ["4020"]
    environment:
      PURSER_DATA_DIR: /srv/purser
    volumes:
      - agent:/srv/purser/agent:ro
    depends_on:
      core: { condition: service_healthy }

  # Has only the HTTP token, and needs nothing of Purser's in its image. Put your own image and command here.
  http-agent:
    <<: *confined
    profiles: [examples]
    image: node:24-bookworm-slim
    command: [node, -e, "fetch('http://127.0.0.1:4020/healthz').then((answer) => answer.text()).then(console.log)"]
    user: "4021:4021"
    network_mode: service:loopback
    environment:
      PURSER_HTTP_TOKEN: *token
    depends_on:
      core: { condition: service_healthy }

secrets:
  # It is mounted with the owner and mode that it has on the host, which have to be 4020 and 600.
  wallet_key:
    file: ${PURSER_OWNER_DIR:-/etc/purser}/wallet.key

volumes:
  # The ledger, the kept answers and the approver's socket. `down --volumes` deletes them.
  data:
  agent:
