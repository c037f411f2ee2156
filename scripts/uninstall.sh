#!/bin/sh
# Removes the service. The config, the secrets and the undelivered readings stay, unless --purge.
#
#     sudo /opt/edge-agent/current/uninstall.sh [--purge]
#
# With DESTDIR set, it works under that folder, and nothing is stopped.
set -eu

root=${DESTDIR:+$(realpath -m "$DESTDIR")}
unit=$root/etc/systemd/system/edge-agent.service
manager=${SYSTEMCTL:-${root:+true}}
manager=${manager:-systemctl}

fail() {
    echo "uninstall.sh: $*" >&2
    exit 1
}

[ $# = 0 ] || [ "$*" = --purge ] || fail "its only option is --purge"
[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "run it as root: sudo $0"

if [ -e "$unit" ]; then
    "$manager" stop edge-agent
    systemctl ${root:+"--root=$root"} --quiet disable edge-agent
    rm "$unit"
    "$manager" daemon-reload
fi
rm -rf "$root/opt/edge-agent" "$root/usr/local/bin/edge-agent" "$root/etc/sysusers.d/edge-agent.conf"

if [ $# = 0 ]; then
    echo "Removed. The config, the secrets and any undelivered readings are kept. To delete them too:"
    echo "    sudo rm -rf $root/etc/edge-agent $root/var/lib/edge-agent $unit.d"
else
    rm -rf "$root/etc/edge-agent" "$root/var/lib/edge-agent" "$unit.d"
    echo "Removed, with its config and state."
fi
