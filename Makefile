# `make demo` and `make test` do their own set-up. PYTHON=... chooses the interpreter.
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test suite test-cluster test-wheel bench lint unit setup lock

demo: $(READY)
	@$(BIN)/shortmt demo

test: lint suite

# One process more than two cores need, since each sometimes waits for a job or for another.
suite: $(READY)
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

# Needs root, and a machine with no SLURM of its own. Its tests often wait, so several run at once.
test-cluster: $(READY)
	$(BIN)/pytest tests/cluster --numprocesses 6 --dist loadgroup

# In an environment of its own, outside this folder.
test-wheel: $(READY)
	sh tests/wheel.sh "$(CURDIR)/$(BIN)/python"

unit: $(READY)
	$(BIN)/pytest tests/unit --numprocesses 2

# Over an hour. ROWS="ter memory" chooses among the rows.
bench: $(READY)
	$(BIN)/python benchmarks/run.py $(ROWS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

setup: $(READY)

$(READY): envs/setup.sh envs/install.sh envs/requirements.lock pyproject.toml
	@PYTHON="$(PYTHON)" sh envs/setup.sh
	@touch $@

lock:
	sh envs/lock.sh
