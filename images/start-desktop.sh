#!/bin/sh
# Starts a display and a sound server, and ends once both answer. What is played can be recorded from "default".
set -eu

within_half_a_minute() {
  deadline=$(($(date +%s) + 30))
  until "$@" >/dev/null 2>&1; do
    [ "$(date +%s)" -lt "$deadline" ] || return 1
    sleep 0.1
  done
}

# The home is kept, so a size that the user writes there holds for every start.
screen=$(cat "$HOME/.xvfb-screen" 2>/dev/null) || screen=$XVFB_SCREEN

mkdir -p /tmp/.X11-unix /tmp/pulse
# Without -noreset, the display would be cleared whenever its last client leaves.
Xvfb "$DISPLAY" -screen 0 "$screen" -nolisten tcp -noreset &
# Without norewinds, a recording would start up to two seconds late.
PULSE_RUNTIME_PATH=/tmp/pulse pulseaudio -n --daemonize=no --exit-idle-time=-1 --realtime=no --high-priority=no \
  --load='module-null-sink sink_name=speakers norewinds=1' \
  --load='module-native-protocol-unix auth-anonymous=1 socket=/tmp/pulse/native' &

within_half_a_minute xdotool getdisplaygeometry
within_half_a_minute pactl set-default-source speakers.monitor
