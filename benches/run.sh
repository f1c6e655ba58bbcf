#!/usr/bin/env bash
# run.sh peers|workers|rotation|scale|backup|preload|logs [PART...]: runs one benchmark, on a lab of its own if it needs hosts. docs/performance.md says what each measures.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked
python=python3
case $1 in peers) tests/install-tools.sh pdsh:pdsh ;; logs) tests/install-tools.sh rg:ripgrep ;; esac
if [[ $1 == peers ]]; then
    [[ -e target/peers/bin/pip ]] || python3 -m venv target/peers
    target/peers/bin/pip install --quiet --disable-pip-version-check 'ansible-core==2.19.*' 'pyinfra==3.10.*'
    python=$PWD/target/peers/bin/python
fi
[[ $1 == logs ]] || trap 'tests/lab/lab down' EXIT
"$python" -B "benches/$1.py" "${@:2}"
