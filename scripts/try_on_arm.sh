#!/bin/sh
# Runs the daemon under qemu-user, on Debian's own Python for arm64 and armhf. It shows that the
# agent works there, not how fast. Nothing is installed: the packages are unpacked in FOLDER.
#
#     scripts/try_on_arm.sh FOLDER [arm64] [armhf]
#
# It needs Debian with qemu-user-static, and the environment that `make test` makes.
set -eu

[ $# -ge 1 ] || { echo "usage: $0 FOLDER [arm64] [armhf]" >&2; exit 64; }
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(realpath -m "$1")
shift
[ $# -ge 1 ] || set -- arm64 armhf

# apt, with lists of its own, on a machine where it believes nothing to be installed.
foreign_apt() {
    apt-get -qq -c "$apt/no-hooks" \
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" \
        -o "Dir::State=$apt" -o "Dir::State::status=$apt/status" -o "Dir::Cache=$apt" \
        -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)" "$@"
}

for architecture in "$@"; do
    case $architecture in
        arm64) qemu=qemu-aarch64-static ;;
        armhf) qemu=qemu-arm-static ;;
        *) echo "$architecture is neither arm64 nor armhf" >&2; exit 64 ;;
    esac
    apt=$folder/$architecture/apt
    root=$folder/$architecture/root
    if [ ! -e "$root/unpacked" ]; then
        mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$root"
        : >"$apt/status"
        # The machine's hooks would act on its own caches.
        printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$apt/no-hooks"
        foreign_apt update
        foreign_apt install --download-only --no-install-recommends python3
        for package in "$apt"/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
        : >"$root/unpacked"
    fi
    "$checkout/.venv/bin/python" "$checkout/scripts/try_on_arm.py" "$qemu" "$root"
done
