#!/bin/sh
# Installs what the base image lacks for a variant (default or desktop). Needs root, and Debian or Ubuntu.
set -eu
export DEBIAN_FRONTEND=noninteractive

TOOLS='ca-certificates curl git less openssh-client procps unzip xz-utils build-essential pkg-config
  python3 python3-pip python3-venv'
DESKTOP='xvfb xauth xdotool pulseaudio pulseaudio-utils ffmpeg fonts-liberation fonts-noto-color-emoji'
# What Playwright's Chromium and Firefox link to, beyond what these bring along.
BROWSER_LIBRARIES='libasound2 libatk-bridge2.0-0 libcups2 libdbus-glib-1-2 libgbm1 libgtk-3-0 libnss3 libx11-xcb1
  libxcb-shm0 libxkbcommon0 libxtst6'

wanted=$TOOLS
# A Node that the base brings is newer than the distribution's.
command -v node >/dev/null || wanted="$wanted nodejs npm"
[ "$1" != desktop ] || wanted="$wanted $DESKTOP $BROWSER_LIBRARIES"

if ! command -v apt-get >/dev/null; then
  echo 'The base image has no apt-get. Choose one that is built on Debian or Ubuntu.' >&2
  exit 1
fi

# Releases since 2024 add "t64" to the names of some libraries.
installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | sed -n 's/t64$//; s/^installed //p')
missing=$(for package in $wanted; do echo "$installed" | grep -qxF "$package" || echo "$package"; done)
[ -n "$missing" ] || exit 0

apt-get update --error-on=any
for package in $missing; do
  if apt-cache show "${package}t64" >/dev/null 2>&1; then echo "${package}t64"; else echo "$package"; fi
done | xargs apt-get install --yes --no-install-recommends --option Dpkg::Options::=--force-unsafe-io
apt-get clean
rm -rf /var/lib/apt/lists/*
