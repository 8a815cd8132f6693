PYTHON ?= python3
# `make demo ENV=cuda` installs JAX's GPU build.
ENV ?= cpu
# The folder of real tables that `make bench-tables` and `make bench-verdicts` read.
TABLES ?= data
# `make gpu-check DEVICE=cpu` runs a tiny version of the check.
DEVICE ?= gpu
NODE_PYTHON ?= 3.12
BIN := .venv/bin
READY := .venv/ready-$(ENV)
EXTRAS_cpu := dev
EXTRAS_cuda := dev,cuda

.PHONY: install demo test test-slow test-kills test-signals lint bench bench-gpu bench-blackjax bench-laptop bench-memory \
	test-newest test-lowest gpu-check gpu-wheels bench-gpu-model bench-host bench-digits bench-large bench-tables bench-verdicts \
	bench-likelihoods bench-peers bench-settling bench-sizes findings

install: $(READY)

$(READY): pyproject.toml envs/$(ENV).lock.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("widthwise needs Python 3.11 or later; name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/$(ENV).lock.txt --editable '.[$(EXTRAS_$(ENV))]'
	touch $@

demo: $(READY)
	$(BIN)/snakemake --cores all --config preset=demo
	@echo "Open results/quick/index.html for the figures and verdicts."

# A test that hangs is ended after 15 minutes, and shows where it was.
test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder \
		-o faulthandler_timeout=900 -o faulthandler_exit_on_timeout=true

test-slow: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m slow --ignore tests/workflow/test_kills.py

test-kills: $(READY)
	$(BIN)/pytest -m 'slow or not slow' -v -s tests/workflow/test_kills.py

test-signals: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m 'signals and not slow'

# The tests again, on the newest versions that pyproject.toml allows instead of the lock's.
test-newest:
	$(PYTHON) -m venv --clear .venv-newest
	.venv-newest/bin/pip install --quiet --editable '.[dev]'
	.venv-newest/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# And with each dependency at its lower bound.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	sed -n 's/^    "\([a-z0-9-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > .venv-lowest/bounds.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/bounds.txt --editable '.[dev]'
	.venv-lowest/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakemake --lint

# It takes the project's environment if there is one, and else the node's own Python with `make gpu-wheels`.
CHECK_WITH := $(if $(wildcard .venv/ready-*)$(filter cuda,$(ENV)),$(BIN)/python,PYTHONPATH=src:.gpu-wheels$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON))
gpu-check: $(if $(filter cuda,$(ENV)),$(READY))
	$(CHECK_WITH) -m widthwise.checking --device $(DEVICE) tests/reference/posteriors.jsonl tests/reference/wide_relu.jsonl

# What a GPU node without a network is likely to lack, unpacked. Run it where there is a network.
gpu-wheels:
	$(PYTHON) -m pip install --quiet --upgrade --no-warn-conflicts --target .gpu-wheels --constraint envs/cuda.lock.txt --no-compile \
		--only-binary :all: --python-version $(NODE_PYTHON) --platform manylinux2014_x86_64 pydantic psutil threadpoolctl

bench: $(READY)
	$(BIN)/python -m benchmarks.samplers
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.nuts_job
	$(BIN)/python -m benchmarks.dry_run

bench-tables: $(READY)
	$(BIN)/python -m benchmarks.tables $(TABLES)

bench-verdicts: $(READY)
	for part in simulated wide; do $(BIN)/python -m benchmarks.verdicts $$part results/benchmarks/verdicts || exit; done
	for part in real planted mixing; do $(BIN)/python -m benchmarks.verdicts $$part results/benchmarks/verdicts $(TABLES) || exit; done

bench-likelihoods: $(READY)
	for part in gradients limits outliers labels; do $(BIN)/python -m benchmarks.likelihoods $$part results/benchmarks/likelihoods || exit; done
	for part in splits depths; do $(BIN)/python -m benchmarks.likelihoods $$part results/benchmarks/likelihoods $(TABLES) || exit; done

bench-settling: $(READY)
	$(BIN)/python -m benchmarks.settling $(TABLES) energy yacht

bench-sizes: $(READY)
	$(BIN)/python -m benchmarks.sizes $(TABLES) "$$(mktemp -d)" power:1000 power
	$(BIN)/python -m benchmarks.sizes $(TABLES) "$$(mktemp -d)" protein --max-iterations=150

# The peer pins an old BlackJAX, so it gets an environment of its own.
.venv-peers/ready: envs/peers.lock.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

bench-peers: $(READY) .venv-peers/ready
	$(BIN)/python -m benchmarks.peers $(TABLES) .venv-peers/bin/python

bench-gpu: $(READY)
	$(BIN)/python -m benchmarks.nuts_job --device gpu

# JAX's CUDA build compiles for a GPU without one. It takes 6 GB, so it gets an environment of its own.
.venv-gpu-model/ready: pyproject.toml envs/cuda.lock.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint envs/cuda.lock.txt --editable '.[cuda]'
	touch $@

bench-gpu-model: .venv-gpu-model/ready
	.venv-gpu-model/bin/python -m benchmarks.gpu_model

bench-host: $(READY)
	for width in 2 200; do for part in sampling finishing; do \
		$(BIN)/python -m benchmarks.host $$part --width $$width || exit; done; done

bench-blackjax: $(READY)
	$(BIN)/pip install --quiet --constraint envs/$(ENV).lock.txt --requirement envs/blackjax.lock.txt
	$(BIN)/python -m benchmarks.blackjax_samplers

bench-laptop: $(READY)
	for part in convergence kept_draws workflow; do $(BIN)/python -m benchmarks.laptop $$part || exit; done

bench-memory: $(READY)
	$(BIN)/python -m benchmarks.memory

bench-digits: $(READY)
	$(BIN)/python -m benchmarks.digits

bench-large: $(READY)
	$(BIN)/pip install --quiet --constraint envs/$(ENV).lock.txt --requirement envs/gpytorch.lock.txt
	$(BIN)/python -m benchmarks.large_data

findings: $(READY)
	for preset in replication factorial best_width teacher heavy_tails real_data; do \
		$(BIN)/snakemake --cores all --config preset=$$preset \
		&& $(BIN)/python docs/findings/collect.py results/$$preset || exit; done
