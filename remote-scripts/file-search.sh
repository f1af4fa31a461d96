# shellcheck shell=sh disable=SC2154,SC2016
# Walks $folder without following links. It follows confine.sh. $glob only narrows the names down: the host decides.

newline='
'
export LC_ALL=C expression newline
rg=${codex%/bin/codex}/codex-path/rg
[ -x "$rg" ] || rg=$(command -v rg)

# Runs a walk until the host closes our input. The first complaint, if any, is a last record that starts with "!".
search() {
  enter_folder "$folder"
  set -f
  IFS=$newline
  exec 3<&0
  {
    problem=$("$@" 2>&1 >&4 | sed -n 1p)
    [ -z "$problem" ] || printf '!%s%b' "$problem" "$ending"
  } 4>&1 | cat &
  relay=$!
  { read -r _ <&3 || kill "$relay"; } >/dev/null 2>&1 &
  watcher=$!
  wait "$relay"
  kill "$watcher" 2>/dev/null || :
  # A container with no init never reaps an orphan.
  wait "$watcher" 2>/dev/null || :
}

# The arguments are `find` tests that end in an action. A skipped folder is offered to them, and not entered.
with_find() {
  [ "$glob" = '*' ] || set -- -name "$glob" "$@"
  set -- ')' -o -prune ')' "$@"
  for skip in $skipped; do set -- -o -name "$skip" "$@"; done
  # The type comes first, so that no file's name is compared with each of them.
  set -- '(' ! -type d -o ! '(' -name '' "$@"
  [ "$hidden" = true ] || set -- -name '.*' -prune -o "$@"
  find . -mindepth 1 -maxdepth "$depth" "$@"
}

with_ripgrep() {
  for skip in $skipped; do set -- --glob "!$skip/" "$@"; done
  [ "$hidden" = true ] || set -- --glob '!.*' "$@"
  # The glob is given as a file type, because rg complains of a glob that matches no file.
  "$rg" --no-config --no-ignore --hidden --null --type-add "wanted:$glob" --type wanted "$@" .
}

described() { with_find "$@" -print0 | xargs -0 -r stat "$stat_flag" "$stat_format"; }

all_names() { with_find -print0; }

recent_files() { described -type f -mmin "-$minutes"; }

log_files() { described -type f '(' -iname '*.log' -o -iname '*.log.[0-9]' -o -ipath '*/logs/*.txt' ')'; }

file_names() {
  if [ -n "$rg" ]; then with_ripgrep --files; else with_find -type f -print0; fi
}

matching_names() {
  if [ -n "$rg" ]; then
    with_ripgrep --files-with-matches --text --encoding none --max-filesize "$most_bytes" --regexp "$expression"
    return
  fi
  with_find -type f -size "-$((most_bytes + 1))c" -print0 | xargs -0 -r sh -c '
    case $* in
    *"$newline"*) for file; do ! grep -aqE -e "$expression" "$file" || printf "%s\0" "$file"; done ;;
    *) grep -alE -e "$expression" "$@" | tr "\n" "\0" || exit 255 ;;
    esac' sh
}

# For each file: its name, how many lines match (0 if it is not text), the first of them, and the text around the match.
matches() {
  matching_names | xargs -0 -r -n 64 awk 'BEGIN {
    for (i = 1; i < ARGC; i++) {
      count = first = number = 0
      preview = ""
      while ((getline line < ARGV[i]) > 0) {
        if (++number <= 20 && line ~ /[\001-\006\020-\031]/) { count = 0; break }
        if (!match(line, ENVIRON["expression"]) || count++) continue
        first = number
        preview = substr(line, RSTART > 120 ? RSTART - 80 : 1, 200)
      }
      close(ARGV[i])
      printf "%s//%d %d %s//\n", ARGV[i], count, first, preview
    }
  }'
}

# A file that has gone since the walk is left out.
describe_names() {
  enter_folder "$folder"
  xargs -0 -r stat "$stat_flag" "$stat_format" 2>/dev/null || :
}
