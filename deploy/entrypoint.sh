#!/bin/sh
# The image's `holdfast`. It runs the real one as the owner of the home, in the group of Docker's socket.
# `docker exec` comes this way too, and so leaves no files that the gateway cannot read.
set -eu
program=/usr/local/libexec/holdfast
export HOLDFAST_HOME="${HOLDFAST_HOME:-${CARAPACE_DATA_DIR:-/data}}"
[ "$(id -u)" = 0 ] || exec "$program" "$@"

# Docker makes a missing folder as root. On a rootless engine, root already is an ordinary user.
mkdir -p "$HOLDFAST_HOME"
if [ -z "$(ls -A "$HOLDFAST_HOME")" ] && [ "$(stat -Lc %u "$HOLDFAST_HOME")" = 0 ] && grep -Eq '^ *0 +0 ' /proc/self/uid_map; then
  chown holdfast: "$HOLDFAST_HOME"
  chmod 700 "$HOLDFAST_HOME"
fi

uid=$(stat -Lc %u "$HOLDFAST_HOME")
gid=$(stat -Lc %g "$HOLDFAST_HOME")
[ "$uid" != 0 ] || exec "$program" "$@"

# PostgreSQL refuses a user who has no name.
if ! getent passwd "$uid" >/dev/null; then
  install -d -o "$uid" -g "$gid" -m 700 "/home/holdfast-$uid"
  echo "holdfast-$uid:x:$uid:$gid::/home/holdfast-$uid:/bin/sh" >>/etc/passwd
fi
HOME=$(getent passwd "$uid" | cut -d: -f6)
export HOME

groups=$gid
socket=${DOCKER_HOST:-unix:///var/run/docker.sock}
if [ -S "${socket#unix://}" ]; then
  groups=$groups,$(stat -Lc %g "${socket#unix://}")
fi
exec setpriv --reuid "$uid" --regid "$gid" --groups "$groups" --no-new-privs "$program" "$@"
