# shellcheck shell=sh disable=SC2154,SC2016
# Fills a new pod from its depot, over the cluster's own network.
# In: depot (its address), token.

cd /opt || exit
# The depot sends blocks of this size.
export TAR_OPTIONS='-b512 -B'
printf %s "$token" | perl -e 'use Socket qw(:DEFAULT getaddrinfo);
my (undef, $address) = getaddrinfo($ARGV[0], 7417, { socktype => SOCK_STREAM });
alarm 5;
socket(my $depot, $address->{family}, SOCK_STREAM, 0) or exit 1;
connect($depot, $address->{addr}) && syswrite($depot, scalar <STDIN>) or exit 1;
alarm 0;
open(STDIN, "<&", $depot) && exec "tar", "-xmof", "-"' "$depot" 2>/dev/null
if [ -e codex-devpod/.whole ]; then report whole; else rm -rf codex-devpod/* codex-devpod-git/*; fi
