# The oldest Node.js that we support.
FROM node:20-bookworm

RUN apt-get update \
  && apt-get install --yes --no-install-recommends busybox-static fish openssh-server shellcheck tmux zsh \
  && rm -rf /var/lib/apt/lists/*
