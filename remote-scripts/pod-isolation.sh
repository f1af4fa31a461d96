# shellcheck shell=sh disable=SC2154,SC2016
# Waits for a NetworkPolicy to take hold: for a whole second, nothing in the cluster may answer.
# In: peers (ADDRESS,PORT with spaces between), seconds.

# shellcheck disable=SC2086 # One word a peer.
if perl -e 'use Socket qw(:DEFAULT getaddrinfo);
use Fcntl;
my $deadline = time + shift;
sub is_reached {
  my @sockets = map {
    my (undef, $address) = getaddrinfo(split(","), { socktype => SOCK_STREAM });
    my $socket;
    $address && socket($socket, $address->{family}, SOCK_STREAM, 0) && fcntl($socket, F_SETFL, O_NONBLOCK) or die;
    connect($socket, $address->{addr});
    $socket;
  } @ARGV;
  for (1 .. 22) {
    select(undef, undef, undef, 0.05);
    return 1 if grep { getpeername $_ } @sockets;
  }
  0;
}
while (is_reached()) { exit 1 if time > $deadline }' "$seconds" $peers \
  ${KUBERNETES_SERVICE_HOST:+"$KUBERNETES_SERVICE_HOST,$KUBERNETES_SERVICE_PORT"}; then
  report closed
fi
