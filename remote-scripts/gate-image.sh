# shellcheck shell=sh disable=SC2016
# Runs in a new container of the workspace's image. Says whether it has Perl, and where its package managers fetch from.

has() { command -v "$1" >/dev/null; }
registries() { grep -Eo 'https?://[A-Za-z0-9.:@_-]+' | while read -r url; do report registry "$url"; done; }

if perl -MSocket=getaddrinfo -MFcntl -MErrno -Mconstant -e 1 2>/dev/null; then report perl; fi
exec 2>/dev/null </dev/null

{
  ! has npm || npm config get registry
  ! has yarn || yarn config get registry
  ! has go || GOTOOLCHAIN=local go env GOPROXY GOSUMDB | sed 's|^\([a-z][a-z0-9-]*\.[a-z0-9.-]*\).*|https://\1|'
  ! has gem || gem sources
  for python in python3 python; do
    has "$python" || continue
    "$python" -m pip config list | grep index-url
    "$python" -c 'from pip._internal.models.index import PyPI; print(PyPI.url, "https://" + PyPI.file_storage_domain)' &&
      break
  done
  cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources /etc/apk/repositories |
    sed 's/#.*//'
  # Maven and Cargo have no command that prints their default.
  if has mvn; then
    for jar in "$(dirname "$(readlink -f "$(command -v mvn)")")"/../lib/maven-model-builder*.jar; do
      unzip -p "$jar" '*/pom-4.0.0.xml' | grep '<url>'
    done
  fi
} | registries
if has cargo; then
  index=$(grep -ao 'sparse+https://[a-z][a-z.]*/' "$(rustup which cargo || command -v cargo)" | head -n 1)
  [ -z "$index" ] || report cargo "${index#sparse+}"
fi
report whole
