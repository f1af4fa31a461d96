# shellcheck shell=sh disable=SC2034,SC2016
# Goes before tunnel.sh where the gate may change no route, as in a pod. The workspace asks 127.0.0.1 for names, and each
# name gets an address on loopback. So a listener on a port gets all of the connections to that port.
# In: ports (with spaces between; the first two are needed).

# The gate of a link that was cut may not have noticed yet.
if read -r gate_pid </opt/codex-devpod/.gate && grep -qs 'codex-devpod tunnel' "/proc/$gate_pid/cmdline"; then
  kill -KILL "$gate_pid" && sleep 1
fi 2>/dev/null
echo $$ >/opt/codex-devpod/.gate

export ports
listeners='
socket($resolver, AF_INET, SOCK_DGRAM, 0) && bind($resolver, pack_sockaddr_in(53, INADDR_LOOPBACK)) or die "port 53: $!\n";
for my $port (split " ", $ENV{ports}) {
  socket(my $socket, AF_INET, SOCK_STREAM, 0) or die "socket: $!\n";
  setsockopt($socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind($socket, pack_sockaddr_in($port, INADDR_ANY)) && listen($socket, 1024)) { push @inlets, $socket }
  elsif (@inlets < 2) { die "port $port: $!\n" }
}
$describe = sub { substr(getsockname($_[0]) // "", 2, 6) };
'
