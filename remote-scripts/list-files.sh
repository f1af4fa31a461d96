# shellcheck shell=sh
# Prints a checksum of the project's file names, then the names unless the checksum is the known one.

codex=$1 most=$2 known=$3
rg=${codex%/bin/codex}/codex-path/rg
[ -x "$rg" ] || rg=$(command -v rg)

list() {
  if [ -n "$rg" ]; then
    "$rg" --no-config --files --hidden --follow --glob '!.git'
  else
    git -c core.quotePath=false -c core.fsmonitor=false ls-files --cached --others --exclude-standard ||
      find . -name .git -prune -o -type f -print | cut -c 3-
  fi
}

names=$(list 2>/dev/null | head -n "$most" | LC_ALL=C sort)
checksum=$(printf %s "$names" | cksum) || checksum=$$
printf '%s\n' "$checksum"
[ "$checksum" = "$known" ] || printf '%s\n' "$names"
