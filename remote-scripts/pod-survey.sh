# shellcheck shell=sh disable=SC2154
# Readies a new depot, and reports what the pods of its image need to know.
# In: token, user (a name or an id, perhaps with a group after a colon).

printf %s "$token" >/opt/codex-devpod-git/.token && true >/opt/codex-devpod/.whole || exit
mkdir -p /opt/codex-devpod/own /opt/codex-devpod-git/.copy || exit
! perl -MSocket=getaddrinfo -MFcntl -MErrno -e 1 2>/dev/null || report perl
while read -r kind address _; do [ "$kind" != nameserver ] || report nameserver "$address"; done </etc/resolv.conf
while IFS=: read -r name _ uid gid _; do
  case ${user%%:*} in "$name" | "$uid") report user "$uid" "$gid" ;; esac
done </etc/passwd
