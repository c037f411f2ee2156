#!/bin/sh
# Makes FOLDER/root.tar for `make image-test`: Debian 13 with its Python and what the package
# depends on. It stands in for python:3.13-slim, so that the test needs no container registry.
#
#     tests/system/make_base.sh FOLDER DEPENDENCIES
set -eu

mkdir -p "$1"
mmdebstrap --variant=minbase --include="python3-venv,$2" \
    --dpkgopt='path-exclude=/usr/share/locale/*' trixie "$1/root.tar"
