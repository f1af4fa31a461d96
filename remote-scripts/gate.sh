# shellcheck shell=sh disable=SC2034,SC2016
# Goes before tunnel.sh in the gate's sidecar. It leads every TCP connection and DNS query of the workspace to the tunnel.
# In: subnets (those of the Compose services, with spaces between).
# The workspace has no route out with or without these rules. The kernel drops them when this process ends.

export subnets
listeners='
use constant { NETLINK => 16, CREATE => 0x400, REPLACE => 0x100, APPEND => 0x800, LOOPBACK => 1, TCP => 6, UDP => 17 };
my $own = inet_aton("198.18.0.1");

sub attribute { pack("S S a* x!4", 4 + length $_[1], @_) }
sub nested { attribute(0x8000 | shift, join "", @_) }
sub number { attribute($_[0], pack("N", $_[1])) }
sub text { attribute($_[0], "$_[1]\0") }
sub message { my ($type, $flags, $body) = @_; pack("L S S L L a*", 16 + length $body, $type, 1 | $flags, 0, 0, $body) }
sub netlink { socket(my $socket, NETLINK, SOCK_RAW, shift) or die "netlink: $!\n"; $socket }
sub configure {
  my ($socket, $what, @messages) = @_;
  send($socket, join("", @messages), 0) or die "$what: $!\n";
  # The kernel has acted by now, and answers only to report an error.
  defined recv($socket, my $answer, 4096, MSG_DONTWAIT) or return;
  $! = -unpack("x16 l", $answer);
  die "$what: $!\n";
}

# A route through loopback lets programs dial any address. Without an address of their own, some would not try.
my $address = pack("C4 L", AF_INET, 32, 0, 0, LOOPBACK) . attribute(2, $own);
my $route = pack("C8 L", AF_INET, 0, 0, 0, 254, 3, 253, 1, 0)
  . attribute(4, pack("L", LOOPBACK)) . attribute(6, pack("L", 4000)) . attribute(7, $own);
our $routes = netlink(0);
configure($routes, "routing", message(20, CREATE | REPLACE, $address), message(24, CREATE | REPLACE, $route));
our $removal = message(21, 0, $address);
END { send($routes, $removal, 0) if $routes }

sub bound {
  my ($type, $wanted) = @_;
  socket(my $socket, AF_INET, $type, 0) or die "socket: $!\n";
  $wanted && bind($socket, pack_sockaddr_in($wanted, INADDR_LOOPBACK))
    or bind($socket, pack_sockaddr_in(0, INADDR_LOOPBACK)) or die "bind: $!\n";
  ($socket, (unpack_sockaddr_in(getsockname $socket))[0]);
}
($inlets[0], my $stream_port) = bound(SOCK_STREAM);
# The kernel remembers where it sent the queries from each port, even after the rules are gone. So each gate listens
# where the last one did.
($resolver, my $query_port) = bound(SOCK_DGRAM, 19853);
listen($inlets[0], 1024) or die "listen: $!\n";
# This option of the socket tells where the connection was going.
$describe = sub { substr(getsockopt($_[0], 0, 80) // "", 2, 6) };

# These make the expressions of nftables. Each loads or tests register 1.
sub expression { nested(1, text(1, shift), nested(2, @_)) }
sub value { nested($_[0], attribute(1, $_[1])) }
sub meta { expression("meta", number(1, 1), number(2, shift)) }
sub payload { expression("payload", number(1, 1), number(2, $_[0]), number(3, $_[1]), number(4, $_[2])) }
sub equals { expression("cmp", number(1, 1), number(2, 0), value(3, shift)) }
sub masked { expression("bitwise", number(1, 1), number(2, 1), number(3, 4), value(4, shift), value(5, "\0" x 4)) }
sub verdict { expression("immediate", number(1, 0), nested(2, nested(2, number(1, shift)))) }
sub redirect { expression("immediate", number(1, 1), value(2, pack("n", shift))), expression("redir", number(1, 1)) }
sub protocol { meta(16), equals(chr shift) }
my ($destination, $port) = (payload(1, 16, 4), payload(2, 2, 2));

sub nft { message(0xa00 | shift, CREATE | APPEND, pack("C C n", AF_INET, 0, 0) . text(1, "codex-devpod") . join "", @_) }
sub chain { nft(3, text(3, $_[0]), text(7, $_[0]), nested(4, number(1, 3), number(2, $_[1] & 0xffffffff))) }
sub rule { nft(6, text(2, shift), nested(4, @_)) }
sub accept_inside {
  my $chain = shift;
  map {
    my ($start, $bits) = split "/";
    my $mask = pack("N", 0xffffffff << (32 - $bits) & 0xffffffff);
    rule($chain, $destination, masked($mask), equals(inet_aton($start) & $mask), verdict(1));
  } "127.0.0.0/8", "198.18.0.1/32", split " ", $ENV{subnets};
}
our $tables = netlink(12);
configure($tables, "nftables",
  message(16, 0, pack("C C n", 0, 0, 10)),
  nft(0, number(2, 2)),
  chain("nat", -150),
  rule("nat", protocol(UDP), $port, equals(pack("n", 53)), redirect($query_port)),
  accept_inside("nat"),
  rule("nat", protocol(TCP), redirect($stream_port)),
  # A broadcast on the network of the services would reach the host too.
  chain("filter", 0),
  rule("filter", meta(5), equals(pack("L", LOOPBACK)), verdict(1)),
  accept_inside("filter"),
  rule("filter", verdict(0)),
  message(17, 0, pack("C C n", 0, 0, 10)));
'
