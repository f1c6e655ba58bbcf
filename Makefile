# The lab needs root; its script calls sudo itself.
LAB := tests/lab/lab
SCRIPTS := .ci/run $(LAB) tests/vm/vm $(shell find src -name '*.sh') $(wildcard packaging/*.sh benches/*.sh benches/workload/*.sh tests/*.sh tests/cli/*/*.sh tests/cluster/*.sh tests/lab/*/*.sh tests/vm/*.sh playbooks/parts/*.sh)
CLUSTER_TESTS := trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; cargo test --locked --features lab --test cluster -- --test-threads 1

.PHONY: bench bench-backup bench-logs bench-preload bench-rotation bench-scale deb demo lint simulate test test-installs test-slow test-vm tools

demo: tools
	cargo build --release --locked
	tests/demo.sh target/release/rkefix

test: tools
	cargo test --locked --features lab --lib --test cli
	$(CLUSTER_TESTS)

# The lab tests that CI has no time for, such as cert-rotate and the etcd repairs on every shape of cluster.
test-slow: tools
	$(CLUSTER_TESTS) --ignored

# Disks, swap, SELinux and power cuts, on a VM with its own kernel.
test-vm: tools
	tests/vm/vm build
	trap 'tests/vm/vm down' EXIT; trap 'exit 130' INT TERM; cargo test --locked --features lab --test vm -- --test-threads 1

# `cargo test` runs the first few hundred seeds.
simulate:
	SEEDS=10000 cargo test --release --locked --lib simulation

test-installs: tools
	tests/installs.sh

bench: tools
	benches/run.sh peers
	benches/run.sh workers
	benches/run.sh logs

bench-backup: tools
	benches/run.sh backup

bench-logs:
	benches/run.sh logs

bench-preload: tools
	benches/run.sh preload

bench-rotation: tools
	benches/run.sh rotation

bench-scale: tools
	benches/run.sh scale

deb:
	packaging/deb.sh

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	shellcheck -x $(SCRIPTS)
	target/tools/bin/ruff check --no-cache benches tests

tools:
	@tests/install-tools.sh
