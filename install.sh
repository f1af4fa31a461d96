#!/bin/sh
# Installs, updates or removes codex-devpod for one user. See `install.sh --help`.
set -eu

usage() {
  cat <<'TEXT'
Usage: sh install.sh [--yes] [SOURCE]
       sh install.sh [--yes] --uninstall

Installs or updates codex-devpod for you alone, as ~/.local/bin/codex-devpod.

  SOURCE        A checkout, a git URL (add #TAG or #BRANCH to choose one) or a tarball from `npm pack`.
                Default: the checkout that holds this script. An installed copy defaults to its own source.
  --yes, -y     Do not ask first.
  --uninstall   Remove the program and its service. Your settings and state stay.
TEXT
}

say() { printf '%s\n' "$@" >&2; }

fail() {
  say "install.sh: $1" "$2"
  exit "${3:-1}"
}

quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

# Our folder below the XDG base $1, or below the default $2 if that is unset or relative.
xdg_folder() {
  case $1 in
  /*) printf '%s/codex-devpod' "$1" ;;
  *) printf '%s/%s/codex-devpod' "$HOME" "$2" ;;
  esac
}

confirm() {
  if "$yes"; then return; fi
  (: </dev/tty) 2>/dev/null || fail 'There is no terminal to ask on.' 'Add --yes to go ahead without asking.'
  printf '%s [y/N] ' "$1" >/dev/tty
  read -r answer </dev/tty || answer=
  case $answer in
  [yY] | [yY][eE][sS]) ;;
  *) fail 'Cancelled.' 'Nothing was changed.' ;;
  esac
}

check_node() {
  wanted='Install Node.js 20.19, 22.12, 24 or a later release of those, with npm, then run this again.'
  found=$(node --version 2>/dev/null) || fail 'Node.js is not on PATH.' "$wanted"
  case $found in
  v?.* | v1?.* | v20.?.* | v20.1[0-8].* | v21.* | v22.?.* | v22.1[01].* | v23.*)
    fail "Node.js $found is not supported." "$wanted"
    ;;
  esac
  command -v npm >/dev/null || fail 'npm is not on PATH.' "$wanted"
}

resolve_source() {
  if [ -z "$source" ]; then
    [ -f "$0" ] || fail 'There is nothing to install from.' 'Name a checkout, a git URL or a tarball.' 2
    source=$(cat "$(dirname -- "$0")/.source" 2>/dev/null || dirname -- "$0")
  fi
  case $source in
  github:* | http*://*.json | http*://*.json\?*)
    fail 'This script does not read release feeds.' 'Run codex-devpod update, or name a checkout, a git URL or a tarball.'
    ;;
  esac
  if [ -d "$source" ]; then
    source=$(cd -- "$source" && pwd)
  elif [ -f "$source" ]; then
    source=$(cd -- "$(dirname -- "$source")" && pwd)/$(basename -- "$source")
  else
    case $source in
    *:*) ;;
    *) fail "There is no folder or file at $source." 'Name a checkout, a git URL or a tarball.' ;;
    esac
  fi
}

is_ours() { grep -qsxF "$MARK" "$launcher"; }

# Each run has a scratch folder, and only one run at a time may change the install.
begin() {
  mkdir -p "$data"
  if ! ln -s "$$" "$data/lock" 2>/dev/null; then
    holder=$(readlink "$data/lock") || fail "Cannot write to $data." 'Check its permissions and the free disk space.'
    if kill -0 "$holder" 2>/dev/null; then
      fail "Another install is running (process $holder)." "Wait for it. If there is none, remove $data/lock."
    fi
    ln -sf "$$" "$data/lock"
  fi
  trap clean_up EXIT
  trap 'exit 1' HUP INT TERM
  rm -rf "$staging"
  mkdir "$staging"
}

clean_up() {
  rm -rf "$staging" "$data/lock" "$draft"
  rmdir "$versions" 2>/dev/null || true
  rmdir "$data" 2>/dev/null || true
}

# Runs the function $2 and shows its output only if it fails. `set -e` is off inside an `if`, hence the detour.
step() {
  say "$1..."
  set +e
  (
    set -e
    "$2"
  ) </dev/null >"$staging/log" 2>&1
  status=$?
  set -e
  if [ "$status" = 0 ]; then return; fi
  tail -n 30 "$staging/log" >&2
  fail "$1 failed." 'Nothing was changed. Fix the problem above, then run this again.'
}

# tar is given no paths, because it reads meaning into their backslashes and colons.
unpack() { mkdir "$package" && (cd "$package" && tar -xzf - --strip-components 1) <"$1"; }

fetch_source() {
  if [ -d "$source" ]; then
    check_package "$source"
    (cd "$source" && tar --exclude ./.git --exclude ./node_modules -czf - .) >"$staging/source.tgz"
    unpack "$staging/source.tgz"
    note_commit "$source"
  elif [ -f "$source" ]; then
    unpack "$source"
  else
    url=${source#git+}
    case $url in
    *\#*) git clone --depth 1 --branch "${url##*#}" -- "${url%#*}" "$package" ;;
    *) git clone --depth 1 -- "$url" "$package" ;;
    esac
    note_commit "$package"
  fi
  check_package "$package"
}

# Between releases, only the commit tells two copies apart.
note_commit() { git --git-dir="$1/.git" rev-parse --verify --quiet HEAD >"$staging/commit" || true; }

check_package() {
  if grep -qs '"name": *"codex-devpod"' "$1/package.json"; then return; fi
  say "It holds no package.json of codex-devpod."
  return 1
}

npm_here() { npm --global=false --ignore-scripts --no-audit --no-fund --loglevel=warn "$@"; }

# Turns the source in $package into what `npm pack` would ship.
build_package() {
  mv "$package" "$staging/checkout"
  cd "$staging/checkout"
  rm -rf dist
  # The other development tools, Codex among them, are hundreds of megabytes that a build does not need.
  node -e '
    const manifest = require("./package.json");
    manifest.devDependencies = { esbuild: manifest.devDependencies.esbuild };
    require("fs").writeFileSync("package.json", JSON.stringify(manifest, null, 2));'
  npm_here install --include=dev --include=optional --package-lock
  npm_here run prepare
  npm_here pack --pack-destination .
  unpack ./codex-devpod-"$(node -p 'require("./package.json").version')".tgz
  cp package-lock.json "$package/"
}

install_libraries() {
  cd "$package"
  npm_here pkg delete devDependencies
  npm_here install --omit=optional
}

# The one library with a native part. Only tasks and automation need it, and they say how to get it.
install_sqlite() {
  say 'Fetching SQLite, or else compiling it, which takes a few minutes...'
  (cd "$package" && npm --global=false rebuild better-sqlite3) </dev/null >"$staging/log" 2>&1 && return
  grep -E 'ERR! stack|[Ee]rror:' "$staging/log" | head -n 3 >&2 || true
  say 'That failed, so tasks, triggers, monitors and the gateway will not work. The rest will.' \
    'To add them, correct the cause and run this again. Compiling needs python3, make and a C++ compiler.'
}

check_start() {
  node "$package/$ENTRY" --version >"$staging/version"
  read -r reported <"$staging/version"
  if [ -z "$expected" ] || [ "${reported##* }" = "$expected" ]; then return; fi
  say "It was published as version $expected, but calls itself $reported."
  return 1
}

# The launcher names one version's folder, so a running copy keeps loading its own files after an update.
publish() {
  mkdir -p "$versions" "$bin"
  previous=$(cat "$launcher" 2>/dev/null || true)
  printf '%s\n' "$origin" >"$package/.source"
  if [ -s "$staging/commit" ]; then mv "$staging/commit" "$package/.commit"; fi
  folder=$versions/$(date +%Y%m%d-%H%M%S)-$$
  # shellcheck disable=SC2016 # These lines are the launcher's to expand.
  printf '%s\n' '#!/bin/sh' "$MARK" \
    '# The Node.js that it was installed with, because a project may put an older one on PATH.' \
    "node=$(quote "$(node -p process.execPath)")" \
    '[ -x "$node" ] || node=node' \
    "exec \"\$node\" $(quote "$folder/$ENTRY") \"\$@\"" >"$draft"
  chmod 755 "$draft"
  mv "$package" "$folder"
  mv -f "$draft" "$launcher"
}

# Keeps the new version, the one before it (which may be starting this instant) and any that is running.
prune() {
  running=$(ps -A -ww -o args= 2>/dev/null) || return 0
  for old in "$versions"/*; do
    case "$folder/ $previous $running" in
    */"${old##*/}"/*) ;;
    *) rm -rf "$old" ;;
    esac
  done
}

# A terminal on macOS starts a login shell, which reads only the first of these files that exists.
bash_startup_file() {
  if [ "$(uname -s)" != Darwin ]; then echo .bashrc && return; fi
  for name in .bash_profile .bash_login .profile; do
    if [ -f "$HOME/$name" ]; then echo "$name" && return; fi
  done
  echo .bash_profile
}

advise_on_path() {
  case :$PATH: in
  *:"$bin":* | *:"$bin"/:*)
    first=$(command -v codex-devpod)
    cmp -s "$first" "$launcher" || say "$first comes first on your PATH. Remove it to use this one."
    return
    ;;
  esac
  # shellcheck disable=SC2016 # For the user's shell to expand.
  line='export PATH="$HOME/.local/bin:$PATH"'
  case ${SHELL:-} in
  */fish) command='fish_add_path ~/.local/bin' ;;
  */zsh) command="echo '$line' >> ~/.zshrc" ;;
  */bash) command="echo '$line' >> ~/$(bash_startup_file)" ;;
  *) command="echo '$line' >> ~/.profile" ;;
  esac
  say "$bin is not on your PATH. Run this, then open a new terminal:" "  $command"
}

install() {
  check_node
  resolve_source
  # `codex-devpod update` hands over what it has fetched and verified, and says in these what that is.
  origin=${CODEX_DEVPOD_INSTALL_ORIGIN:-$source} expected=${CODEX_DEVPOD_INSTALL_VERSION:-}
  # A URL may hold a password.
  shown=$(printf %s "$origin" | sed 's|//[^/]*@|//|; /:\/\//s|?.*||')
  if is_ours; then
    confirm "Update $launcher from $shown?"
  elif [ -e "$launcher" ] || [ -L "$launcher" ]; then
    fail "$launcher exists, and this installer did not make it." 'Move it away, then run this again.'
  else
    confirm "Install codex-devpod from $shown as $launcher?"
  fi
  begin
  chmod 700 "$data"
  step "Reading $shown" fetch_source
  if [ -f "$package/scripts/build.js" ]; then step Building build_package; fi
  step 'Installing libraries' install_libraries
  install_sqlite
  step 'Starting the new copy' check_start
  publish
  prune
  say "Installed $launcher ($(head -n 1 "$staging/version"))."
  advise_on_path
}

has_service() { ls "$state"/service-v1/*.json >/dev/null 2>&1; }

# Left alone, the service would be restarted for ever with no program to run, and nothing could stop the transcriber.
stop_background_work() {
  unit=$(dirname "$(xdg_folder "${XDG_CONFIG_HOME:-}" .config)")/systemd/user/codex-devpod.service
  for file in "$unit" "$HOME/Library/LaunchAgents/codex-devpod.service.plist"; do
    # A copy that npm manages may have installed it.
    grep -qsF /.local/bin/codex-devpod "$file" || continue
    "$launcher" service uninstall || say "The service is still installed. Stop it, and delete $file."
  done
  # The user has been asked, and the service's turns would lose their program.
  if has_service; then "$launcher" service stop --yes || say 'The service may still be running.'; fi
  if [ -f "$state/transcriber/worker-v1.json" ]; then "$launcher" transcriber stop || true; fi
}

uninstall() {
  if ! is_ours && [ ! -d "$versions" ]; then
    say "This installer has put nothing in $bin or $data."
    return
  fi
  if has_service; then say 'This stops the service, with any turn or run that is under way.'; fi
  if is_ours; then say 'Containers keep running, unless you first run: codex-devpod down --all'; fi
  confirm "Remove codex-devpod from $bin and $data?"
  begin
  if is_ours; then
    stop_background_work
    rm "$launcher"
  fi
  rm -rf "$versions"
  say 'Removed codex-devpod. Whatever it saved is still there:' \
    "  settings  $(xdg_folder "${XDG_CONFIG_HOME:-}" .config)" \
    "  state     $state" \
    "  cache     $(xdg_folder "${XDG_CACHE_HOME:-}" .cache)"
}

main() {
  unset CDPATH
  MARK='# Written by the codex-devpod installer.'
  ENTRY=dist/codex-devpod.cjs
  bin=$HOME/.local/bin
  launcher=$bin/codex-devpod
  draft=$bin/.codex-devpod.new
  data=$(xdg_folder "${XDG_DATA_HOME:-}" .local/share)
  state=$(xdg_folder "${XDG_STATE_HOME:-}" .local/state)
  versions=$data/versions
  staging=$data/staging
  package=$staging/package

  yes=false removing=false source=
  for argument; do
    case $argument in
    -y | --yes) yes=true ;;
    --uninstall) removing=true ;;
    -h | --help) usage && return ;;
    -*) fail "Unknown option $argument." 'Run it with --help for the options.' 2 ;;
    *)
      [ -z "$source" ] || fail 'There is more than one source.' 'Name one, in quotes if it has spaces.' 2
      source=$argument
      ;;
    esac
  done
  if "$removing"; then uninstall; else install; fi
}

main "$@"
