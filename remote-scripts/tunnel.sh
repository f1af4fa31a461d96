# shellcheck shell=sh disable=SC2154,SC2016
# Carries many connections over one link. Frames are described in lib/access/tunnel.ts.
# In: tag, window, silence_seconds, agent_socket, listeners (Perl that opens sockets). Both may be empty.
# Uses only what Debian's perl-base has.

if ! perl -MSocket=getaddrinfo -MFcntl -MErrno -e 1 2>/dev/null; then
  report no-perl
  exit
fi
exec perl -e '# codex-devpod tunnel
use strict;
use Socket qw(:DEFAULT getaddrinfo IPPROTO_TCP TCP_NODELAY);
use Fcntl;
my ($tag, $window, $silence, $agent_socket, $listeners) = @ARGV;
my ($input, $last_id, $heard, $resolver, $describe, @inlets, %streams) = ("", 0, time);
$SIG{PIPE} = "IGNORE";
$| = 1;
binmode STDIN;
binmode STDOUT;

sub tell_host { print pack("a N N/a*", @_[0, 1], $_[2] // "") or exit }
sub abandon { tell_host("x", @_); delete $streams{$_[0]} }
sub must_wait { $!{EAGAIN} || $!{EINTR} }
sub add_stream { $streams{$_[0]} = { room => $window, pending => "", @_[1 .. $#_] } }

sub connect_next {
  my ($id, $problem) = @_;
  my $stream = $streams{$id};
  while (my $address = shift @{ $stream->{untried} }) {
    socket(my $socket, $address->{family}, SOCK_STREAM, 0) or next;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    setsockopt($socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return $stream->{socket} = $socket if connect($socket, $address->{addr}) || $!{EINPROGRESS};
    $problem ||= "$!";
  }
  abandon($id, $problem || "no such host");
}

sub obey {
  my ($kind, $id, $body) = @_;
  if ($kind eq "o") {
    my ($port, @hosts) = split " ", $body;
    add_stream($id, untried => [grep { ref eq "HASH" } map { getaddrinfo($_, $port, { socktype => SOCK_STREAM }) } @hosts]);
    return connect_next($id);
  }
  return send($resolver, substr($body, 16), MSG_DONTWAIT, substr($body, 0, 16)) if $kind eq "q";
  my $stream = $streams{$id} or return;
  $stream->{pending} .= $body if $kind eq "d";
  $stream->{room} += unpack("N", $body) if $kind eq "r";
  $stream->{host_ended} = 1 if $kind eq "e";
  return if $kind ne "x";
  # A reset keeps the program from taking half an answer for the whole.
  setsockopt($stream->{socket}, SOL_SOCKET, SO_LINGER, pack("i i", 1, 0)) if $describe;
  delete $streams{$id};
}

sub write_to {
  my ($id, $stream) = @_;
  if ($stream->{untried}) {
    $! = unpack("i", getsockopt($stream->{socket}, SOL_SOCKET, SO_ERROR));
    return $! ? connect_next($id, "$!") : delete $stream->{untried};
  }
  if (!length $stream->{pending}) {
    shutdown($stream->{socket}, 1);
    return $stream->{is_shut} = 1;
  }
  # A server may answer and close without reading all. Its answer is still to be passed on.
  my $count = syswrite($stream->{socket}, $stream->{pending}) // (must_wait() ? return : length $stream->{pending});
  substr($stream->{pending}, 0, $count, "");
  tell_host("r", $id, pack("N", $count));
}

sub read_from {
  my ($id, $stream) = @_;
  my $count = sysread($stream->{socket}, my $bytes, $stream->{room} < 65536 ? $stream->{room} : 65536);
  return must_wait() || abandon($id) if !defined $count;
  $stream->{room} -= $count;
  $stream->{ended} = !$count;
  tell_host($count ? "d" : "e", $id, $bytes);
}

if ($agent_socket) {
  umask 077;
  unlink $agent_socket;
  length $agent_socket < 104 or die "the path $agent_socket is too long for a socket\n";
  socket($inlets[0], AF_UNIX, SOCK_STREAM, 0) && bind($inlets[0], pack_sockaddr_un($agent_socket)) && listen($inlets[0], 64)
    or die "$agent_socket: $!\n";
}
eval "$listeners; 1" or die $@;
print "\n$tag\tready\n";

while (time - $heard < $silence) {
  my ($readable, $writable) = ("", "");
  vec($readable, fileno $_, 1) = 1 for \*STDIN, @inlets, $resolver // ();
  for my $stream (values %streams) {
    my $number = fileno $stream->{socket};
    vec($readable, $number, 1) = 1 if !$stream->{untried} && !$stream->{ended} && $stream->{room} > 0;
    vec($writable, $number, 1) = 1
      if $stream->{untried} || length $stream->{pending} || $stream->{host_ended} && !$stream->{is_shut};
  }
  select($readable, $writable, undef, 5) > 0 or next;
  for my $id (keys %streams) {
    my $stream = $streams{$id};
    my $number = fileno $stream->{socket};
    write_to($id, $stream) if vec($writable, $number, 1);
    read_from($id, $stream) if vec($readable, $number, 1);
    delete $streams{$id} if $stream->{ended} && $stream->{is_shut};
  }
  for my $inlet (grep { vec($readable, fileno $_, 1) } @inlets) {
    accept(my $socket, $inlet) or next;
    fcntl($socket, F_SETFL, O_NONBLOCK);
    setsockopt($socket, IPPROTO_TCP, TCP_NODELAY, 1);
    add_stream($last_id += 2, socket => $socket);
    tell_host("o", $last_id, $describe && $describe->($socket));
  }
  if ($resolver && vec($readable, fileno $resolver, 1) && (my $asker = recv($resolver, my $query, 4096, MSG_DONTWAIT))) {
    tell_host("q", 0, $asker . $query);
  }
  vec($readable, 0, 1) or next;
  sysread(STDIN, $input, 262144, length $input) or exit;
  $heard = time;
  while (length $input >= 9 && length $input >= (my $size = 9 + unpack("x5 N", $input))) {
    obey(unpack("a N N/a*", substr($input, 0, $size, "")));
  }
}
' "$tag" "$window" "$silence_seconds" "$agent_socket" "$listeners"
