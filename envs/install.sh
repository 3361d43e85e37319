#!/bin/sh
# Installs the locked packages, shortmt and fairseq for the Python that is named.
set -eu
python=$1
cd "$(dirname "$0")/.."

install() {
    "$python" -m pip install --quiet --disable-pip-version-check "$@"
}

install --constraint envs/requirements.lock pip
echo "[2/3] Installing the locked packages (a few minutes)"
install --requirement envs/requirements.lock
install --no-deps --no-build-isolation --editable .
# In isolation fairseq's build cannot see torch, and skips extensions that no longer compile.
echo "[3/3] Building fairseq (about a minute)"
install --no-deps --build-constraint envs/requirements.lock --requirement envs/fairseq.lock
