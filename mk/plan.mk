# The planner is linked into libjm. `make bench-planner DATA=FOLDER` measures it; see docs/planner.md.
PLAN_OBJECTS := $(call objects,client/plan)

$(BUILD)/bench/planner: $(PLAN_OBJECTS) $(COMMON)
$(BUILD)/bench/planner: BENCH_LINK_FLAGS = $(COMMON) $(COMMON_LIBS)

bench-planner: $(BUILD)/bench/planner
	@$< $(BENCH_FLAGS) $(DATA)

# Real runs against their plans; see docs/workflows.md.
bench-flows: all
	@JM_BUILD=$(abspath $(BUILD)) tests/bench/flows $(BENCH_FLAGS) $(DATA)

.PHONY: bench-planner bench-flows
