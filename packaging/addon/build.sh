#!/bin/sh
# Writes the Home Assistant add-on to FOLDER. The Supervisor builds it from that folder alone, so
# the folder holds the source and the container image's own Dockerfile, with one more stage.
#
#     packaging/addon/build.sh FOLDER
set -eu

folder=$(realpath -m "$1")
cd "$(dirname "$0")"
checkout=../..
version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' $checkout/edge_agent/__init__.py)

mkdir -p "$folder"
tar -c -C $checkout --exclude=__pycache__ pyproject.toml README.md edge_agent | tar -x -C "$folder"
cp -R DOCS.md start.py translations "$folder"
cat $checkout/Dockerfile Dockerfile.tail >"$folder/Dockerfile"
sed "s/@VERSION@/$version/" manifest.yaml >"$folder/config.yaml"
echo "$folder"
