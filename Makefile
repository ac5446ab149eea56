# Each target first installs what it lacks: see scripts/setup.sh.

CARGO_TARGET_DIR ?= target
RELEASE := $(CARGO_TARGET_DIR)/release
# The toolkit that setup.sh has installed, unless the user names one.
WITH_CUDA = [ ! -d "$(CARGO_TARGET_DIR)/cuda" ] || export CUDA_HOME="$${CUDA_HOME:-$(CARGO_TARGET_DIR)/cuda}";
WITH_PYTHON = PATH="$(abspath $(CARGO_TARGET_DIR))/python/bin:$(abspath $(RELEASE)):$$PATH"
PYTHON_FILES := --config integration/python/pyproject.toml integration/python bench/python
C_FOLDERS := driver/clang-plugin engine/binding/shim engine/runtime/c integration bench tests/cuda/runner tests/real tests/rules
C_FILES = $(addprefix integration/include/enzyme/,enzyme sparse) $(shell find $(C_FOLDERS) -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu*')
# Outside the workspace, since plain cargo cannot build them. The first holds the example in Rust.
BY_CARGO_ENZYME := tests/cargo/workspace/Cargo.toml bench/rust/Cargo.toml

.PHONY: build package demo test test-long real bench bench-cuda gpu-bundle lint
.NOTPARALLEL:

build:
	@scripts/setup.sh
	cargo build --release
	ln -sf enzyme-cc "$(RELEASE)/enzyme-c++"
	ln -sf enzyme-cc "$(RELEASE)/enzyme-fc"

package: build
	@scripts/setup.sh package
	scripts/package.sh "$(RELEASE)" "$(CARGO_TARGET_DIR)/package"

demo: build
	"$(RELEASE)/enzyme-cc" -O2 integration/examples/predator_prey.c -lm -o "$(RELEASE)/predator_prey"
	"$(RELEASE)/predator_prey"

test:
	@scripts/setup.sh test
	cargo test --release --workspace
	$(WITH_PYTHON) pytest -q integration/python

# Each program at every level, and with all memory tagged; and PyTorch.
test-long:
	@scripts/setup.sh test
	$(WITH_PYTHON) pip install -q torch
	LONG_TESTS=1 $(MAKE) test

# Outside libraries, from Debian's source packages.
real: build
	@scripts/setup.sh real
	scripts/real.sh "$(RELEASE)/enzyme-cc" "$(CARGO_TARGET_DIR)/real"

# PEER names a compiler with Enzyme, to compare with.
bench: build
	@scripts/setup.sh bench
	cargo bench --bench gradients -- $(if $(PEER),--peer "$(PEER)")
	scripts/bench-mpi.sh "$(abspath $(RELEASE))/enzyme-cc"
	$(WITH_PYTHON) taskset -c 0 python bench/python/against_jax.py

bench-cuda: build
	@scripts/setup.sh cuda
	$(WITH_CUDA) scripts/kernel-resources.sh "$(RELEASE)/enzyme-cc"

gpu-bundle: build
	@scripts/setup.sh cuda
	$(WITH_CUDA) scripts/gpu-bundle.sh "$(RELEASE)/enzyme-cc" "$(CARGO_TARGET_DIR)/gpu-bundle"

lint:
	@scripts/setup.sh lint
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets -- -D warnings
	for manifest in $(BY_CARGO_ENZYME); do \
		cargo fmt --all --check --manifest-path $$manifest && \
		cargo clippy --locked --workspace --all-targets --manifest-path $$manifest \
			--target-dir "$(CARGO_TARGET_DIR)/tmp/cargo/target" -- -D warnings || exit; \
	done
	rustfmt --check --edition 2024 integration/amendments/*.rs tests/real/crates/src/lib.rs tests/real/crates/src/bin/*.rs
	$(WITH_PYTHON) ruff format --check $(PYTHON_FILES)
	$(WITH_PYTHON) ruff check $(PYTHON_FILES)
	cd integration/python && $(WITH_PYTHON) mypy
	shellcheck .ci/run scripts/*.sh
	clang-format-22 --dry-run -Werror $(C_FILES)
