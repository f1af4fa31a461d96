# shellcheck shell=sh disable=SC2154,SC2010
# Prints the kernel's lines for the listening TCP sockets. lib/access/servers.ts reads them.
# In: with_owners (empty for no). It adds who we are, and the processes that have those sockets.

[ -r /proc/net/tcp ] || exit 3
listening() { grep -hs -m 1000 ' 0A ' /proc/net/tcp /proc/net/tcp6; }
if [ -z "$with_owners" ]; then
  listening
  exit 0
fi

sockets=$(listening)
read -r boot </proc/sys/kernel/random/boot_id
read -r status </proc/$$/stat
printf '%s\n' "$sockets" "user $(id -u)" "network $boot $(readlink /proc/$$/ns/net)" "process self $status"
links=$(printf '%s\n' "$sockets" | while read -r _ _ _ _ _ _ _ _ _ inode _; do echo "socket:[$inode]"; done)
# With a second operand, ls names each folder even if there is only one.
QUOTING_STYLE=literal ls -l /dev/null /proc/[0-9]*/fd 2>/dev/null | grep -F -e /fd: -e "$links" | while read -r line; do
  case $line in
  /proc/*/fd:) process=${line%/fd:} ;;
  *' socket:['*) read -r status <"$process/stat" && printf '%s\n' "process ${line##*:} $status" ;;
  esac
done
exit 0
