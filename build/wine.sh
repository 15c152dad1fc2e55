#!/usr/bin/env bash
# Runs a Windows command line under Wine, inside the Debian root $1, in the folder $2 of that root.
# It has processes and a loopback of its own, so nothing outlives it and nothing reaches the network.
# It exits with 75 if Wine itself crashed.
set -euo pipefail

if [ "$1" != --inside ]; then
  exec unshare --mount --net --pid --kill-child bash "$0" --inside "$@"
fi
root=$2 folder=$3
shift 3

PATH=$PATH:/usr/sbin
ip link set lo up
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/tmp"
echo "127.0.0.1 localhost $(hostname)" >"$root/etc/hosts"

# Wine saves the registry that wineboot makes only when its server ends.
[ -e "$root$WINEPREFIX/system.reg" ] || chroot "$root" sh -c 'wineboot -i; wineserver -w'
chroot "$root" wineserver --foreground --persistent &
server=$!
until [ -S "$(echo "$root"/tmp/wine*/server-*/socket)" ]; do sleep 0.1; done

# node.exe cannot write to a Unix pipe, so its output goes through a file.
: >"$root/tmp/output"
chroot "$root" env --chdir "$folder" wine cmd /c "$@" </dev/null >>"$root/tmp/output" 2>&1 &
command=$!
tail --pid $command -s 0.2 -n +1 -f "$root/tmp/output" &
output=$!

wait -n -p ended $server $command && status=0 || status=$?
# Its programs would hang for ever.
if [ "$ended" = $server ]; then exit 75; fi
wait $output
exit $status
