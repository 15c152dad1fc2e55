#!/bin/sh
# Installed as `purser` and `purser-mcp`. It runs that program on the app's own Node.
self=$(readlink -f "$0")
resources=$(dirname "$self")/..
app=$resources/../purser-tray
[ -x "$app" ] || app=$resources/../MacOS/Purser
ELECTRON_RUN_AS_NODE=1 NODE_USE_SYSTEM_CA=1 exec "$app" "$resources/core/dist/$(basename "$self").cjs" "$@"
