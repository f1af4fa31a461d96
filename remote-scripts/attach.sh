# shellcheck shell=sh disable=SC2154
# Joins a link, on descriptors 3 and 1, to exec-server's pipes. Either copy can be killed without harm: the host learns
# from `delivered` what to send again, and from the log what it missed.
# Each process waits for its children, because a container with no init never reaps an orphan.
# In: session, keeper, to_server, from_server, attempt, grace_seconds.

# After a container's restart the keeper's id may be another process's. The keeper holds the session's folder open.
is_alive() {
  case $to_server in
    /proc/*) case $(readlink "/proc/$keeper/fd/4") in *"/${session##*/}"*) ;; *) return 1 ;; esac ;;
    *) kill -0 "$keeper" ;;
  esac
} 2>/dev/null

# Remembers the last background job, so that another script can end it.
list_as() {
  echo $! >"$session/$1"
}

stop_listed() {
  read -r pid <"$session/$1" && true >"$session/$1" && kill "$pid"
} 2>/dev/null

# The count ends when this function's output closes, and the next link may then take over. So the drain is listed first:
# an unlisted one would go on taking exec-server's output from that link.
copy_inward() {
  cat <&3 &
  list_as inward
  wait $!
  true >"$session/inward"
  stop_listed outward
  [ ! -e "$session/ending" ] || return
  # While no one listens, commands go on until they have put 64 MB into the log.
  head -c 64000000 "$from_server" >/dev/null &
  list_as outward
  exec >/dev/null
  wait
}

# Ends the session after its link has closed, unless another link takes over. Descriptor 9 is the file `attempt`, which
# can be read that way even after someone has emptied the cache.
end_if_abandoned() {
  # The host removes `wanted` when it leaves for good; otherwise it may be back.
  if [ -e "$session/wanted" ] && [ ! -e "$session/ending" ]; then
    sleep "$grace_seconds" &
    list_as grace
  fi
  # From here on, all that this link has left running is listed.
  true >"$session/counting"
  wait
  read -r latest <&9 && [ "$latest" = "$attempt" ] || return
  true >"$session/grace"
  is_alive && kill "$keeper"
}

# Starts the copies in the background. The caller waits for them.
attach() {
  echo yes >"$session/counting"
  cat "$from_server" &
  list_as outward
  copy_inward | tee "$to_server" | {
    wc -c >>"$session/delivered"
    end_if_abandoned
  } 9<"$session/attempt" >/dev/null &
} 2>/dev/null
