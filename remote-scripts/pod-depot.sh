# shellcheck shell=sh disable=SC2016
# The main process of a depot. It sends Codex and the repository's objects to each pod that knows its token, and ends
# after an hour with no use. The token is in a file, which the host writes once the pod runs.

trap 'exit 0' TERM
cd /opt || exit
# Large blocks halve the work of GNU's tar. BusyBox's has no such option, and ignores the variable.
export TAR_OPTIONS=-b512
# A commit is marked as stored after its objects, so the marks are listed first. The last file tells that all has come.
export send='marks=$(find codex-devpod-git/* -path "*/tips/*" 2>/dev/null)
{
  find codex-devpod/* codex-devpod-git/* ! -path "*/tips/*" \( ! -type d -o -empty \) 2>/dev/null
  printf "%s\n" "$marks" codex-devpod/.whole
} | grep . | tar -cf - -T -'

if perl -MSocket -e 1 2>/dev/null; then
  perl -e 'use Socket;
  $SIG{CHLD} = "IGNORE";
  my ($server, $file) = (undef, "codex-devpod-git/.token");
  socket($server, AF_INET6, SOCK_STREAM, 0) && bind($server, pack_sockaddr_in6(7417, Socket::IN6ADDR_ANY))
    or socket($server, AF_INET, SOCK_STREAM, 0) && bind($server, pack_sockaddr_in(7417, INADDR_ANY)) or die "bind: $!\n";
  listen($server, 1024) or die "listen: $!\n";
  while (time - ((stat $file)[9] // $^T) < 3600) {
    vec(my $readable = "", fileno $server, 1) = 1;
    select($readable, undef, undef, 60) > 0 && accept(my $client, $server) or next;
    next if fork // 1;
    $SIG{CHLD} = "DEFAULT";
    alarm 30;
    open(my $own, "<", $file) or exit;
    read($client, my $token, 32) == 32 or exit;
    $token eq <$own> or exit;
    alarm 0;
    utime undef, undef, $file;
    open(STDOUT, ">&", $client) && exec "sh", "-c", $ENV{send};
    exit;
  }' &
else
  sleep 3600 &
fi
wait $!
