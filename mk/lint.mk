# `make lint` checks every source file; `make format` rewrites them. `make tidy/FILE.c` checks one.
sources = $(shell find . \( -path './build*' -o -path ./.git \) -prune \
	-o -type f \( $(1) \) -printf '%P\n')
scripts_for = $(shell grep -lE '^.!/.*$(1)$$' $(call sources,-perm -u+x ! -name '*.*'))
C_FILES = $(call sources,-name '*.[ch]' -o -name '*.cc')
PYTHON_FILES = $(call sources,-name '*.py') $(call scripts_for,python3)
PYTHON_SOURCE = $(filter-out tests/%,$(PYTHON_FILES))
SHELL_FILES = $(call sources,-name '*.sh' -o -name '*.bash') $(call scripts_for,sh)

# Debian 12 has no ruff.
RUFF_VERSION := 0.8.6
RUFF := $(BUILD)/tools/ruff-$(RUFF_VERSION)/bin/ruff

$(RUFF):
	$(PYTHON) -m venv $(dir $(@D))
	$(@D)/pip install --quiet ruff==$(RUFF_VERSION)

lint:
	@scripts/install-packages build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync=target lint-format lint-python lint-shell \
		$(addprefix tidy/,$(filter %.c %.cc,$(C_FILES)))

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

# TIDY_FLAGS is for a file that needs more include folders: `tidy/FILE.c: TIDY_FLAGS = ...`
tidy/%.c: %.c $(PROTO_HEADER)
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics $(TIDY_FLAGS)

lint-python: $(RUFF)
	@$(RUFF) check $(PYTHON_FILES)
	@$(RUFF) format --check $(PYTHON_FILES)
	$(if $(PYTHON_SOURCE),$(PYTHON) -m mypy $(PYTHON_SOURCE))

lint-shell:
	shellcheck $(SHELL_FILES)

format: $(RUFF)
	@clang-format -i $(C_FILES)
	@$(RUFF) format $(PYTHON_FILES)

.PHONY: lint lint-format lint-python lint-shell format
