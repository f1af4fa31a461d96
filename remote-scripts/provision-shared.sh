# shellcheck shell=sh disable=SC2034
umask 077
export LC_ALL=C

one_line() {
  tr '\t\n' '  ' | cut -c 1-400 | sed 's/ *$//'
}

# Whether the Codex at $1 runs and can serve us. Sets `answer` to its version line, or to what is wrong.
# With that CODEX_HOME it reads and writes no files of the user's.
probe() {
  if ! answer=$(CODEX_HOME=/dev/null "$1" --version 2>&1 </dev/null); then
    answer=$(printf %s "${answer:-it fails without a message}" | one_line)
    return 1
  fi
  answer=$(printf '%s\n' "$answer" | sed -n '/^codex-cli /{p;q;}')
  if [ -z "$answer" ]; then
    answer='it is not Codex'
    return 1
  fi
  case $(CODEX_HOME=/dev/null "$1" exec-server --help 2>/dev/null </dev/null) in
    *--listen*stdio*) return 0 ;;
  esac
  answer="$answer has no exec-server with --listen stdio"
  return 1
}

is_running() {
  [ -f "$1" ] || return 1
  # Slim images have no ps, and macOS has no /proc.
  case $(ps -A -ww -o args; cat /proc/[0-9]*/cmdline | tr '\0' ' ') in *"$1"*) return 0 ;; esac
  # Another container may share this folder. Linux refuses to open a running program for writing.
  ! (: >>"$1")
}
