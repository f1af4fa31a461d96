# shellcheck shell=sh disable=SC2154
# Ends a session that its host has left without a word, whether its link is closed or only silent.
# In: session, keeper, to_server.

# Without /proc, the keeper's id may be another program's after a restart.
is_keeper() {
  case $to_server in /proc/*) ;; *) ps -ww -o args= -p "$keeper" | grep -q 'read -r script' ;; esac
}

if is_alive && is_keeper; then
  rm -f "$session/wanted"
  kill "$keeper"
else
  rm -rf "$session"
fi
report ended
