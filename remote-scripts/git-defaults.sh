# shellcheck shell=sh disable=SC2154
# Gives git a system configuration for this session alone. Every other configuration beats it, and it is one of the few
# places from which git accepts safe.directory.
# In: session, git_name, git_email, git_trusts_project, git_is_own.

git_setting() {
  [ -n "$2" ] || return 0
  case $2 in *[\\\"]*) set -- "$1" "$(printf '%s\n' "$2" | sed 's/[\\"]/\\&/g')" ;; esac
  printf '%s = "%s"\n' "$1" "$2"
}

git_trust_project() (
  cd -P . || exit
  git_start=$PWD
  while [ ! -e .git ] && [ "$PWD" != / ]; do cd -P .. || exit; done
  [ -e .git ] || cd "$git_start" || exit
  # Git would take a `*` in the path for a pattern, and a line break for more settings.
  case $PWD in */\* | *'
'*) exit ;; esac
  # Today's owner proves nothing: on Docker Desktop, a mount's owner changes from one look to the next.
  git_setting '[safe] directory' "$PWD"
  # Repositories inside the project have its owner. Git before 2.46 ignores the pattern, so submodules are also named.
  [ "$PWD" = / ] || git_setting '[safe] directory' "$PWD/*"
  [ ! -f .gitmodules ] || sed -n 's/^[[:space:]]*path *= *\(.*[^[:space:]]\).*/\1/p' .gitmodules |
    while IFS= read -r git_path; do git_setting '[safe] directory' "$PWD/$git_path"; done
  # The host's other worktrees look deleted from here, so the host's gc does this part.
  if [ -z "$git_is_own" ] && { [ -f .git ] || [ -d .git/worktrees ]; }; then
    for git_key in reflogExpire reflogExpireUnreachable worktreePruneExpire; do git_setting "[gc] $git_key" never; done
  fi
)

git_system_file() {
  case $1 in
    /usr/bin/git | /bin/git) git_system=${GIT_CONFIG_SYSTEM:-/etc/gitconfig} ;;
    *) git_system=$(GIT_EDITOR='printf %s' git -C / config --system --edit 2>/dev/null) ;;
  esac
}

if git_program=$(command -v git); then
  git_system_file "$git_program"
  {
    git_setting '[user] name' "$git_name"
    [ -n "${EMAIL-}" ] || git_setting '[user] email' "$git_email"
    [ -z "$git_trusts_project" ] || git_trust_project
  } >"$session/gitconfig"
  if [ -s "$session/gitconfig" ]; then
    git_setting '[include] path' "$git_system" >>"$session/gitconfig"
    export GIT_CONFIG_SYSTEM="$session/gitconfig"
  fi
fi
