# The tests, and the targets that first install what they need.
# PYTEST_FLAGS="-k restart" picks end-to-end tests; `make unit-ranges` runs one unit test.
PYTHON := /usr/bin/python3
CORES := $(shell nproc)
# A make that was given -j shares its jobs with the next one.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(CORES))
# End-to-end tests mostly wait, so more of them run at once than there are cores.
PYTEST = JM_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest $(PYTEST_FLAGS)
PYTEST_AT_ONCE ?= 6

# A unit test is linked with the parts whose headers it includes.
PART_ARCHIVES := $(addprefix $(BUILD)/tests/,jobmanager.a worker.a client/cli.a client/lib.a \
	client/plan.a)
parts_included = $(sort $(shell sed -En 's,^.include "(jobmanager|worker|client/cli|client/lib|client/plan)/.*,\1,p' $(1)))
parts_needed = $(subst client/lib,client/lib client/plan,$(subst client/cli,client/cli client/lib,$(call parts_included,$(1))))
UNIT_LIBS = $(shell pkg-config --libs check) -lczmq -lsqlite3 -lsystemd -larchive -lcsv \
	-lbsd $(COMMON_LIBS)
UNIT_RUNS := $(patsubst tests/unit/test_%.c,unit-%,$(wildcard tests/unit/test_*.c))

.SECONDEXPANSION:
$(PART_ARCHIVES): $(BUILD)/tests/%.a: $$(call objects,$$*)
	@mkdir -p $(@D) && rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o \
		$$(foreach part,$$(call parts_needed,tests/unit/$$*.c),$(BUILD)/tests/$$(part).a) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(UNIT_LIBS)

$(UNIT_RUNS): unit-%: $(BUILD)/tests/unit/test_%
	@$<

test-cores: $$(call objects,jobmanager/core worker/core common/transfer)
	@scripts/check-no-io $^

test-layers: $$(call objects,$$(shell scripts/check-layers --parts))
	@scripts/check-layers $(BUILD)/obj $^

# Other files in mk/ add their quick tests to test-unit, and what pytest needs to e2e-programs.
test-unit: $(UNIT_RUNS) test-cores test-layers
e2e-programs: all $(BUILD)/gen/proto/jm_pb2.py

$(BUILD)/gen/proto/%_pb2.py: proto/%.proto
	@mkdir -p $(@D)
	protoc --proto_path=proto --python_out=$(@D) $<

test-e2e: e2e-programs
	$(PYTEST) -n $(PYTEST_AT_ONCE) -m "not slow and not chaos and not damage and not wheel and not browser"

test:
	@scripts/install-packages build test
	@$(MAKE) $(PARALLEL) --output-sync=target e2e-programs test-unit
	@$(MAKE) test-e2e

test-slow test-chaos: test-%:
	@scripts/install-packages build test $(filter slow,$*)
	@$(MAKE) $(PARALLEL) e2e-programs
	$(PYTEST) -m $* -v -rP --show-capture=stdout

demo:
	@scripts/install-packages build
	@$(MAKE) $(PARALLEL) all
	@scripts/demo $(BUILD)/bin

.PHONY: $(UNIT_RUNS) test-cores test-layers test-unit e2e-programs test-e2e test test-slow test-chaos demo
