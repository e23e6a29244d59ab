# `demo` and `test` need only Rust and a C compiler. The other targets install their own packages, and need what
# docs/contributing.md lists.

ACPSCOPE := target/debug/acpscope
DEMO_TAPE := fixtures/real/claude-tools.jsonl
VENV := target/venv
NODE_PACKAGES := target/peers
FRAMEWORKS := target/frameworks
WHEEL_TOOLS := target/wheel-tools
PAGE_TOOLS := tests/page/node_modules
# With `postgres`, `make test` includes `make postgres`, and all targets share one build.
FEATURES :=

.PHONY: build demo test postgres page peers python lint proto packages

build:
	cargo build --features '$(FEATURES)'

# Both sides of a recorded conversation are played through the live proxy, which records a tape of its own.
demo: build
	rm -rf target/demo
	$(ACPSCOPE) rerun --pace $(DEMO_TAPE) -- \
		$(ACPSCOPE) --no-export --tape-dir target/demo -- \
		$(ACPSCOPE) replay --pace $(DEMO_TAPE)
	$(ACPSCOPE) show target/demo/*.jsonl
	@printf '\nTo step through this tape in your browser:\n  %s\n' \
		'$(ACPSCOPE)-debugger --open --db target/demo/debugger.db --tape-dir target/demo'

test:
	cargo test --features '$(FEATURES)'

postgres:
	cargo test --features postgres --test postgres

page: $(PAGE_TOOLS)/installed
	cargo build --features postgres
	node --test --test-reporter spec tests/page/*.test.js

peers: build $(VENV)/installed $(NODE_PACKAGES)/installed
	$(VENV)/bin/pytest tests/peers

python: debug-wheel $(FRAMEWORKS)/installed
	$(FRAMEWORKS)/bin/pip install --quiet --disable-pip-version-check --force-reinstall --no-index target/debug-wheel/*.whl
	$(FRAMEWORKS)/bin/pytest python/tests

lint: $(VENV)/installed $(FRAMEWORKS)/installed $(PAGE_TOOLS)/installed
	cargo fmt --check
	cargo clippy -- -D warnings
	cargo clippy --all-targets --features postgres -- -D warnings
	cargo clippy --all-targets --no-default-features -- -D warnings
	cargo fmt --check --manifest-path tests/fuzz/Cargo.toml
	cargo clippy --manifest-path tests/fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	cd python && ../$(FRAMEWORKS)/bin/mypy
	$(PAGE_TOOLS)/.bin/eslint --config tests/page/eslint.config.js --max-warnings 0 .
	$(PAGE_TOOLS)/.bin/tsc --project tests/page --checkJs

# Needs cargo-fuzz and a C++ compiler. Choose with `make fuzz FUZZERS=tapes FUZZ_SECONDS=600`.
FUZZERS := framing messages conversation tapes http2
FUZZ_SECONDS := 120
FUZZ := target/fuzz

.PHONY: fuzz
fuzz: $(FUZZERS:%=fuzz-%)

fuzz-%: $(FUZZ)/lines
	mkdir -p $(FUZZ)/corpus/$*
	cargo fuzz run --fuzz-dir tests/fuzz --target-dir $(FUZZ) --sanitizer none --codegen-units 16 $* \
		$(FUZZ)/corpus/$* $(SEEDS) -- -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -len_control=0 -timeout=20
fuzz-framing fuzz-messages: SEEDS := $(FUZZ)/lines
fuzz-tapes: SEEDS := fixtures/cases fixtures/real

# Each wire line of the fixtures, unquoted, in a file of its own.
$(FUZZ)/lines: $(wildcard fixtures/*/*.jsonl)
	rm -rf $@ && mkdir -p $@
	sed -n 's/.*"line": *"\(.*\)"}$$/\1/p' fixtures/*/*.jsonl | sed 's/\\\(.\)/\1/g' | split -a 4 -l 1 - $@/

# docs/performance.md has the options.
.PHONY: bench bench-agent-log bench-proxy bench-small bench-debugger bench-page bench-python bench-snapshots
bench: bench-proxy bench-small bench-debugger bench-page bench-python bench-agent-log bench-snapshots

bench-snapshots:
	cargo run --release --example bench-snapshots

bench-agent-log:
	cargo build --release --bin acpscope --example bench-agent-log
	target/release/examples/bench-agent-log

bench-page: $(PAGE_TOOLS)/installed
	cargo build --release --bins
	node tests/page/bench.js

bench-python: $(FRAMEWORKS)/installed
	cargo build --release --bin acpscope-debugger
	PYTHONPATH=python/src $(FRAMEWORKS)/bin/python python/tests/bench.py

EVENTS := 1000000
ENGINES := sqlite postgres
bench-debugger:
	cargo build --release --features postgres --bins --example bench-debugger
	target/release/examples/bench-debugger --events $(EVENTS) --engines '$(ENGINES)' $(DEBUGGER_BENCH) \
		$(if $(BASELINE),--baseline '$(BASELINE)')

PROFILE := release
bench-proxy:
	cargo build --profile $(PROFILE) --bin acpscope --example bench-proxy
	target/$(PROFILE)/examples/bench-proxy $(BENCH) $(if $(WRAPPER),--wrapper '$(WRAPPER)')

# Start-up time and memory at rest have the same goals in the small build.
bench-small:
	$(MAKE) bench-proxy PROFILE=small BENCH='--only lifecycle'

proto:
	cargo run --manifest-path proto/generate/Cargo.toml

packages: $(VENV)/installed $(FRAMEWORKS)/installed $(WHEEL_TOOLS)/installed $(NODE_PACKAGES)/installed $(PAGE_TOOLS)/installed

# AutoGen needs an older protobuf than the peers do, so each set has an environment.
$(VENV)/installed: tests/peers/requirements.txt
$(FRAMEWORKS)/installed: python/tests/requirements.txt
$(WHEEL_TOOLS)/installed: .ci/wheel-requirements.txt
$(VENV)/installed $(FRAMEWORKS)/installed $(WHEEL_TOOLS)/installed:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps --requirement $<
	touch $@

$(NODE_PACKAGES)/installed: tests/peers/package.json
	mkdir -p $(NODE_PACKAGES)
	cp $< $(NODE_PACKAGES)
	npm install --prefix $(NODE_PACKAGES) --ignore-scripts --no-audit --no-fund
	touch $@

$(PAGE_TOOLS)/installed: tests/page/package.json
	npm install --prefix tests/page --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

.PHONY: wheel debug-wheel check-install

wheel: $(WHEEL_TOOLS)/installed
	rm -rf target/wheels
	$(WHEEL_TOOLS)/bin/maturin build --release --features '$(FEATURES)' --out target/wheels

# The same wheel around the programs of `make build`, so that testing it compiles nothing more.
debug-wheel: build $(WHEEL_TOOLS)/installed
	rm -rf target/debug-wheel
	$(WHEEL_TOOLS)/bin/maturin build --profile dev --features '$(FEATURES)' --compression-method stored --out target/debug-wheel

check-install: debug-wheel
	$(WHEEL_TOOLS)/bin/python .ci/check_wheel.py target/debug-wheel/*.whl
	.ci/check-crate

# docs/building.md covers the rest. Choose with `make static TARGETS=aarch64-unknown-linux-musl BUILDS=smallest`.
TARGETS := x86_64-unknown-linux-musl aarch64-unknown-linux-musl armv7-unknown-linux-musleabihf
BUILDS := default smallest
PROXY_FEATURES := grpc,tls,commands,guards
CROSS := target/cross
STATIC := $(foreach target,$(TARGETS),$(BUILDS:%=target/static/acpscope-%-$(target)/acpscope))

.PHONY: static check-static check-static-sizes check-platforms dist full-archive static-archives $(STATIC)
.NOTPARALLEL: # Two builds for one target leave their binary at the same path.

static: $(STATIC)

$(STATIC): target/static/acpscope-%/acpscope: $(CROSS)/rustc $(CROSS)/venv/installed
	.ci/cross zigbuild --profile small --bin acpscope --target $(triple) --no-default-features \
		$(if $(filter default-%,$*),--features $(PROXY_FEATURES))
	mkdir -p $(@D)
	cp $(CROSS)/$(triple)/small/acpscope $@
$(STATIC): triple = $(patsubst default-%,%,$(*:smallest-%=%))

check-static: static
	.ci/run-static $(DEMO_TAPE) $(TARGETS)

check-static-sizes: static
	.ci/check-size $(STATIC)

# The C code of `tls` and `debugger` needs a compiler for each platform, which zig is. It cannot stand in for
# MSVC, a release's target on Windows, so that is checked without them.
check-platforms: $(CROSS)/rustc $(CROSS)/venv/installed
	.ci/cross check --target aarch64-apple-darwin --target x86_64-pc-windows-gnu
	.ci/cross check --target x86_64-pc-windows-msvc --no-default-features --features grpc,commands,guards

dist:
	rm -rf target/dist
	$(MAKE) full-archive static-archives
	cd target/dist && sha256sum *.tar.gz >SHA256SUMS

# Both programs, for this machine or for FULL_TARGET, under the name that Cargo.toml tells cargo-binstall.
FULL_TARGET :=
full-archive:
	cargo build --release --locked --features '$(FEATURES)' $(FULL_TARGET:%=--target %)
	.ci/archive acpscope-full-$(or $(FULL_TARGET),$$(rustc --print host-tuple)) \
		$(foreach program,acpscope acpscope-debugger,target/$(FULL_TARGET:%=%/)release/$(program)$(exe))
full-archive: exe = $(if $(findstring windows,$(FULL_TARGET)),.exe)

static-archives: static
	for name in $(STATIC:target/static/%/acpscope=%); do .ci/archive $$name target/static/$$name/acpscope || exit; done

$(CROSS)/rustc: .ci/install-rust-source
	$<

$(CROSS)/venv/installed: .ci/cross-requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
