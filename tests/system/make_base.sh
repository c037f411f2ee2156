#!/bin/sh
# Makes FOLDER/root.tar for `make image-test`: Debian 13 with its Python and what the package
# depends on. It stands in for python:3.13-slim, so that the test needs no container registry.
#
#     tests/system/make_base.sh FOLDER
set -eu

mkdir -p "$1"
mmdebstrap --variant=minbase --include=ca-certificates,procps,systemd,tzdata,python3-venv \
    --include=python3-charset-normalizer,python3-serial,python3-tqdm \
    --dpkgopt='path-exclude=/usr/share/locale/*' trixie "$1/root.tar"
