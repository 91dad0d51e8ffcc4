# Scripted cases on the simulated cluster: docs/simulator.md.
SIM_CASES := $(BUILD)/tests/sim-cases

$(SIM_CASES): $(call objects,tests/sim/cases) $(BUILD)/obj/tests/sim/studies/pool.o $(SIM_CLUSTER)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ -lsqlite3 $(COMMON_LIBS)

test-sim-cases: $(SIM_CASES)
	@$(SIM_CASES) 1 3

test-unit: test-sim-cases
.PHONY: test-sim-cases
