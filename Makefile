# `demo` and `test` need only Rust. `peers` and `lint` also need Python 3.11, and `peers` needs Node.js 20;
# they install their packages under target/.

ACPSCOPE := target/debug/acpscope
DEMO_TAPE := fixtures/real/claude-tools.jsonl
VENV := target/venv
NODE_PACKAGES := target/peers

.PHONY: build demo test peers lint proto

build:
	cargo build

# Both sides of a recorded conversation are played through the live proxy, which records a tape of its own.
demo: build
	rm -rf target/demo
	$(ACPSCOPE) rerun --pace $(DEMO_TAPE) -- \
		$(ACPSCOPE) --no-export --tape-dir target/demo -- \
		$(ACPSCOPE) replay --pace $(DEMO_TAPE)
	$(ACPSCOPE) show target/demo/*.jsonl

test:
	cargo test

peers: build $(VENV)/installed $(NODE_PACKAGES)/installed
	$(VENV)/bin/pytest tests/peers

lint: $(VENV)/installed
	cargo fmt --check
	cargo clippy --all-targets -- -D warnings
	cargo clippy --all-targets --no-default-features -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check

proto:
	cargo run --manifest-path proto/generate/Cargo.toml

$(VENV)/installed: tests/peers/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(NODE_PACKAGES)/installed: tests/peers/package.json
	mkdir -p $(NODE_PACKAGES)
	cp $< $(NODE_PACKAGES)
	npm install --prefix $(NODE_PACKAGES) --ignore-scripts --no-audit --no-fund
	touch $@
