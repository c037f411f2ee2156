#!/bin/sh
# Installs or upgrades the service from this checkout, on Raspberry Pi OS or any Debian with systemd.
#
#     sudo scripts/install.sh
#
# Each release gets a virtual environment of its own, and /opt/edge-agent/current is pointed at it
# only once it works, so a failed upgrade leaves the old one running.
#
# With DESTDIR set, all files go under that folder, and nothing is started.
set -eu
umask 022

source=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:+$(realpath -m "$DESTDIR")}
python=${PYTHON:-python3}
home=$root/opt/edge-agent
config=$root/etc/edge-agent/config.toml
secrets=$root/etc/edge-agent/secrets
unit=$root/etc/systemd/system/edge-agent.service

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# A staging root has no running systemd, unless SYSTEMCTL names a stand-in.
manager=${SYSTEMCTL:-${root:+true}}
manager=${manager:-systemctl}

check_machine() {
    [ $# = 0 ] || fail "it takes no arguments; see the top of this file"
    if [ -z "$root" ]; then
        [ "$(id -u)" = 0 ] || fail "run it as root: sudo $0"
        [ -d /run/systemd/system ] || fail "this machine does not run systemd"
    fi
    [ ! -e "$root/usr/share/edge-agent" ] ||
        fail "the package is installed; upgrade that, or first run: sudo apt remove edge-agent"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer is needed, as in Raspberry Pi OS 12; PYTHON may name one"
    "$python" -c 'import ensurepip' 2>/dev/null || fail "first run: sudo apt install python3-venv"
}

build_release() {
    "$python" -m venv "$release"
    # pip builds beside the source, and would leave root's files in the checkout.
    mkdir "$release/source"
    cp -R "$source/pyproject.toml" "$source/README.md" "$source/edge_agent" "$release/source"
    "$release/bin/python" -m pip install --quiet --disable-pip-version-check --prefer-binary \
        "$release/source"
    rm -rf "$release/source"
    cp "$source/systemd/edge-agent.service" "$source/scripts/uninstall.sh" "$release"
    "$release/bin/edge-agent" run --help >/dev/null
}

# The service may have variables or credentials that this shell lacks, so the old release is asked.
check_config() {
    if [ -n "$previous" ] && "$home/$previous/bin/edge-agent" check -c "$config" >/dev/null 2>&1; then
        "$release/bin/edge-agent" check -c "$config" >/dev/null
    fi
}

add_user_and_config() {
    mkdir -p "$secrets" "$root/etc/sysusers.d"
    cp "$source/systemd/sysusers.conf" "$root/etc/sysusers.d/edge-agent.conf"
    if [ "$(id -u)" = 0 ]; then
        systemd-sysusers ${root:+"--root=$root"} "$root/etc/sysusers.d/edge-agent.conf"
        chgrp "$(awk -F: '$1 == "edge-agent" { print $3 }' "$root/etc/group")" "$secrets"
    fi
    chmod 2750 "$secrets" # Files put here join the service's group.
    [ -e "$config" ] || cp "$source/config.example.toml" "$config"
}

switch_to() {
    mkdir -p "$root/usr/local/bin" "$(dirname "$unit")"
    cp "$home/$1/edge-agent.service" "$unit.new"
    ln -sfn "$1" "$home/current.new"
    sync -f "$home" # A power cut must not leave the link pointing at half a release.
    mv -T "$home/current.new" "$home/current"
    mv "$unit.new" "$unit"
    ln -sfn ../../../opt/edge-agent/current/bin/edge-agent "$root/usr/local/bin/edge-agent"
    "$manager" daemon-reload
}

# Runs at every exit, so that one way back serves every failure.
clean_up() {
    status=$?
    if [ "$status" != 0 ]; then
        set +e
        if [ -n "$previous" ] && [ "$(readlink "$home/current")" != "$previous" ]; then
            switch_to "$previous"
            [ -z "$was_running" ] || "$manager" restart edge-agent
        fi
        [ "$(readlink "$home/current")" = "${release##*/}" ] || rm -rf "$release"
        echo "install.sh: it failed${previous:+, and the earlier release stays in use}" >&2
    fi
    exit "$status"
}

check_machine "$@"
mkdir -p "$home"
previous=$(readlink "$home/current" || true)
was_running=""
if [ -n "$previous" ] && "$manager" is-active --quiet edge-agent; then was_running=yes; fi
had_config=""
if [ -e "$config" ]; then had_config=yes; fi
release=$(mktemp -d "$home/release-XXXXXX")
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
chmod 755 "$release"

echo "Building $release"
build_release
check_config
add_user_and_config
switch_to "${release##*/}"
if [ -z "$previous" ]; then
    systemctl ${root:+"--root=$root"} --quiet enable edge-agent
fi
if [ -n "$was_running" ] || { [ -z "$previous" ] && [ -n "$had_config" ]; }; then
    "$manager" restart edge-agent # Returns once the agent has said that it is ready.
fi
trap - EXIT

for each in "$home"/release-*; do
    [ "$each" = "$release" ] || rm -rf "$each"
done
echo "Installed $("$release/bin/edge-agent" --version)."
if [ -z "$had_config" ]; then
    echo "Next, edit $config, then:"
    echo "    sudo edge-agent check --probe"
    echo "    sudo systemctl start edge-agent"
fi
