# shellcheck shell=sh disable=SC2154
# Says who and where we are in a workspace, and what of the host is within reach there. Changes nothing.
# In: directory.

if [ -n "$directory" ] && ! cd "$directory" 2>/dev/null; then
  report no-directory ''
  exit
fi
report place "$(id -un 2>/dev/null || id -u)" "$PWD" "$codex_machine"

# DevPod serves credentials on port 12049 while a default connection is open.
grep -q ':2F11 [0:]* 0A ' /proc/net/tcp /proc/net/tcp6 2>/dev/null && report devpod-open 'git and Docker credentials'
for socket in /tmp/auth-agent*/*; do
  [ -S "$socket" ] && grep -qF "$socket" /proc/net/unix && report devpod-open 'the SSH agent' && break
done
