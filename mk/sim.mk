# The simulator: docs/simulator.md.
SEEDS ?= 100000
FIRST_SEED ?= 1
SIM := $(BUILD)/tests/simulate
STUDY := $(BUILD)/tests/study
SIM_CLUSTER := $(call objects,tests/sim/cluster jobmanager/core jobmanager/store worker/core) \
	$(MIGRATION_OBJECTS) $(COMMON)

$(SIM): $(call objects,tests/sim/faults) $(SIM_CLUSTER)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ -lsqlite3 $(COMMON_LIBS)

$(STUDY): $(call objects,tests/sim/studies) $(SIM_CLUSTER)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ -lsqlite3 -larchive $(COMMON_LIBS)

test-sim: $(SIM)
	$(SIM) --seed $(FIRST_SEED) --count $(SEEDS)

# Without syncs a power cut must lose acknowledged work, or else the simulated disk proves nothing.
test-sim-quick: $(SIM) $(STUDY)
	@$(STUDY) groups 10 >$(BUILD)/tests/groups.log || { cat $(BUILD)/tests/groups.log; exit 1; }
	@for workers in 8 32; do $(STUDY) transfers $$workers 3 || exit 1; done >$(BUILD)/tests/transfers.log || \
		{ cat $(BUILD)/tests/transfers.log; exit 1; }
	@$(STUDY) desktops 1 8 >$(BUILD)/tests/desktops.log || { cat $(BUILD)/tests/desktops.log; exit 1; }
	@$(SIM) --count 1000
	@$(SIM) --count 100 --unsynced 2>&1 | grep -Eq '^FAILED.* (recovery|durability): '

test-unit: test-sim-quick
.PHONY: test-sim test-sim-quick
