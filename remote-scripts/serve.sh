# shellcheck shell=sh disable=SC2154,SC2034,SC3013
# Runs exec-server on pipes that outlive the link, with a Codex home that holds no login.
# Descriptors: 3 the link's input; 4 the session folder; 7 to 5 the pipe into exec-server; 8 to 6 the pipe out of it.

export CODEX_HOME="$codex_place/home"
# Codex will not put its helpers below the temporary folder.
case $CODEX_HOME in "${TMPDIR:-/tmp}"/*) mkdir -p "$codex_place/tmp" && export TMPDIR="$codex_place/tmp" ;; esac

# Holds the pipes open until it is told to end the session, or nothing has been heard for eight hours.
# Descriptor 9 is the file `server`, which can be read that way even after someone has emptied the cache.
keep() {
  is_told='' timer=''
  trap 'is_told=1; kill -9 "$timer"' TERM
  while [ -z "$is_told" ]; do
    true >"$session/checked"
    sleep 28800 7>&- &
    timer=$!
    [ -z "$is_told" ] || kill -9 "$timer"
    if ! wait "$timer" || [ ! "$session/received" -nt "$session/checked" ]; then break; fi
  done
  true >"$session/ending"
  # At the end of its input exec-server stops its commands and exits, provided that its output is read.
  exec 7>&-
  stop_listed inward
  stop_listed grace
  if read -r server <&9 && kill -0 "$server"; then
    cat <&6 >/dev/null &
    sleep 3 &
    timer=$!
    wait "$timer" && kill -9 "$server"
  fi
  trap '' TERM
  # Moved first, since the copies may still be writing their last notes into it.
  mv "$session" "$session.ended" && rm -rf "$session.ended"
  # Sessions that ended with their container.
  find "${session%/*}" -mindepth 1 -maxdepth 1 -mtime +1 -exec rm -rf {} +
  wait
}

# Copies exec-server's output onward and into a log, whose pieces are named for their offsets.
pump() {
  offset=$log_origin
  while :; do
    piece=$session/log.$offset
    summary=$({ LC_ALL=C dd bs=65536 count=256 2>&9 | tee "$piece" >&8 || rm -f "$session/wanted"; } 9>&1)
    case $summary in *[!0-9]'0+0 records out'*) return ;; *'records out'*) ;; *) return ;; esac
    offset=$((offset + $(wc -c <"$piece") + 0))
    # The host says at each heartbeat how much it has received.
    read -r received <"$session/received" || continue
    set -- "$session"/log.*
    while [ $# -gt 1 ] && [ "${2##*.}" -le $((log_origin + received)) ]; do
      rm -f "$1"
      shift
    done
  done
}

serve() {
  true >"$session/server"
  (exec 8>&- 9<"$session/server" && keep) >/dev/null 2>&1 &
  keeper=$!
  exec 7>&-
  to_server=${to_server:-/proc/$keeper/fd/7} from_server=${from_server:-/proc/$keeper/fd/6}
  true >"$session/wanted"
  # A host that has left already must not end us before `attach`, which ends the keeper.
  trap : PIPE
  for name in codex session keeper to_server from_server; do eval "report $name \"\$$name\""; done
  report ready "$PWD"
  (exec 8>&- && attach && wait 2>/dev/null) &
  # In the foreground: a background job would hand its commands an ignored SIGINT.
  # shellcheck disable=SC2016
  sh -c 'echo $$ >"$1/server" && exec "$2" exec-server --listen stdio --concurrent-requests 16' sh "$session" "$codex" \
    <&5 3<&- 4<&- 5<&- 6<&- 8>&- | pump 2>/dev/null
  exec 8>&- 2>/dev/null
  true >"$session/server"
  kill "$keeper"
  wait
}

to_server='' from_server=''
exec 3<&0 4<"$session"
if [ -d /proc/self/fd ]; then
  # Nameless pipes. A named one is writable even on a read-only mount, and so from inside Codex's sandbox.
  : | { : | { exec 6<&0 7>/proc/self/fd/5 8>/proc/self/fd/6 && serve; }; } 5<&0
else
  to_server=$session/in from_server=$session/out
  # shellcheck disable=SC2094
  mkfifo "$to_server" "$from_server" &&
    exec 7<>"$to_server" 5<"$to_server" 8<>"$from_server" 6<"$from_server" && serve
fi
