# `make` builds into build/; `make test` and `make demo` first install what is missing.
# Each part of the project has its rules in mk/.
BUILD ?= build
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

include mk/compile.mk
include $(filter-out mk/compile.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: all clean
clean:
	rm -rf $(BUILD)
