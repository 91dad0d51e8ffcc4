# The fuzz targets, built with clang in a folder of their own: docs/simulator.md.
# `make test-fuzz` is a quick seeded run of each; `make fuzz-manager FUZZ_FLAGS=...` goes on with one.
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_MAKE = $(MAKE) $(PARALLEL) BUILD=$(BUILD)/fuzz CC=clang CFLAGS="-O1 -g" \
	SANITIZE=fuzzer-no-link,address,undefined
FUZZ_FLAGS ?= -max_total_time=600
# Compared values include addresses, and the corpus is reloaded by the clock.
SAME_EACH_TIME = -seed=1 -use_cmp=0 -use_memmem=0 -reload=0
FUZZ_RUNS = 20000
fuzz-quick/manager: FUZZ_RUNS = 2000

$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,tests/fuzz/support) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(COMMON) -lsqlite3 -lcsv \
		$(COMMON_LIBS)

fuzzed = $(patsubst %,$(BUILD)/obj/%.o,$(1))
$(BUILD)/fuzzers/manager $(BUILD)/fuzzers/worker: \
	$(call objects,tests/sim/cluster jobmanager/core jobmanager/store worker/core) $(MIGRATION_OBJECTS)
$(BUILD)/fuzzers/runner_frames: $(call fuzzed,worker/executor/runner_results)
$(BUILD)/fuzzers/tables: \
	$(call fuzzed,client/cli/output/csv_cell $(addprefix client/lib/input/,braces csv_row table_file table_layout))
$(BUILD)/fuzzers/axes: $(call fuzzed,client/lib/submit/axes client/lib/connection/error)
$(BUILD)/fuzzers/directives: \
	$(call fuzzed,$(addprefix client/lib/connection/,error variables) \
		$(addprefix client/lib/software/,find python software) \
		$(addprefix client/lib/submit/,axes directives draft environment sbatch))
$(BUILD)/fuzzers/shell_scripts: $(call fuzzed,client/lib/input/braces)

# $(call fuzz_run,TARGET,FOLDER FOR NEW INPUTS,FLAGS)
fuzz_run = mkdir -p $(2) && $(BUILD)/fuzzers/$(1) -artifact_prefix=$(BUILD)/$(1)- -timeout=20 \
	-max_len=512 -len_control=0 $(3) $(2) $(wildcard tests/fuzz/seeds/$(1))

fuzz-quick/%: $(BUILD)/fuzzers/%
	@rm -rf $(BUILD)/quick/$*
	@$(call fuzz_run,$*,$(BUILD)/quick/$*,$(SAME_EACH_TIME) -runs=$(FUZZ_RUNS)) >$(BUILD)/$*.log 2>&1 || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz $*: $$(grep ^Done $(BUILD)/$*.log)"

fuzz-long/%: $(BUILD)/fuzzers/%
	$(call fuzz_run,$*,$(BUILD)/corpus/$*,$(FUZZ_FLAGS))

test-fuzz:
	@scripts/install-packages build fuzz
	@$(FUZZ_MAKE) $(addprefix fuzz-quick/,$(FUZZERS))

$(addprefix fuzz-,$(FUZZERS)): fuzz-%:
	@scripts/install-packages build fuzz
	@$(FUZZ_MAKE) fuzz-long/$*

.PHONY: test-fuzz $(addprefix fuzz-,$(FUZZERS))
