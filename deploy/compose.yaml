# Holdfast in one container, with its own PostgreSQL and Temporal. See docs/deploy.md.
name: holdfast

services:
  holdfast:
    image: holdfast
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:18789:18789
    volumes:
      - ${HOLDFAST_DATA:-./data}:/data
      # Sandboxes are this container's siblings. Whoever holds the socket is root on the machine.
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    env_file:
      - {path: .env, required: false}
    environment:
      HOLDFAST_SANDBOX__TIER: docker
      HOLDFAST_TOKEN: ${HOLDFAST_TOKEN:-}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      CARAPACE_LLM_API_KEY: ${CARAPACE_LLM_API_KEY:-}
      CARAPACE_VAULT_TOKEN: ${CARAPACE_VAULT_TOKEN:-}
