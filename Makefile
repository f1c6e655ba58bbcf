# The lab needs root; its script calls sudo itself.
LAB := tests/lab/lab
SCRIPTS := .ci/run $(LAB) $(wildcard tests/*.sh tests/lab/*/*.sh src/*/*.sh playbooks/parts/*.sh)

.PHONY: demo test lint tools

demo: tools
	cargo build --release --locked
	tests/demo.sh target/release/rkefix

test: tools
	cargo test --locked --features lab --lib --test cli
	trap '$(LAB) down' EXIT; trap 'exit 130' INT TERM; cargo test --locked --features lab --test cluster -- --test-threads 1

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	shellcheck -x $(SCRIPTS)

tools:
	@tests/install-tools.sh
