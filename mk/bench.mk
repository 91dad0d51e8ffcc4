# `make bench` takes some minutes and wants a quiet machine. For one comparison:
#   make bench WORKLOADS=commands PEERS="posix_spawn xargs"
# tests/bench/compare --help lists the choices, and what else BENCH_FLAGS may hold.
# WORKLOADS=lab is the model lab, and tests/bench/lab --help lists what LAB_FLAGS may hold.
# WORKLOADS=software is an environment in that lab, with SOFTWARE_FLAGS for tests/bench/software.
# WORKLOADS=real_work is a grid search and a flow in that lab, with WORK_FLAGS.
# WORKLOADS=tunnels is jm shell and jm forward.
$(BUILD)/bench/gearman: BENCH_LINK_FLAGS := -lgearman
BENCH_CLIENTS := $(BUILD)/bench/dcr $(BUILD)/bench/functions $(BUILD)/bench/jobs
$(BENCH_CLIENTS): BENCH_LINK_FLAGS = -L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/../lib'
$(BENCH_CLIENTS): $(BUILD)/lib/libjm.so
$(BUILD)/bench/slow_disk: BENCH_LINK_FLAGS := -shared
$(BUILD)/bench/fleet: BENCH_LINK_FLAGS = $(COMMON) $(COMMON_LIBS)
$(BUILD)/bench/fleet: $(call objects,worker/core) $(COMMON)

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/programs/%.o
	@mkdir -p $(@D)
	@$(LINK) -o $@ $(filter %.o,$^) $(BENCH_LINK_FLAGS)

BENCH_SCRIPTS := lab software reuse tunnels real_work

bench:
	@scripts/install-packages build
	@$(MAKE) $(PARALLEL) all
ifneq ($(filter-out $(BENCH_SCRIPTS),$(or $(WORKLOADS),all)),)
	@JM_BUILD=$(BUILD) tests/bench/compare \
		$(if $(WORKLOADS),--workloads $(filter-out $(BENCH_SCRIPTS),$(WORKLOADS))) \
		$(if $(PEERS),--peers $(PEERS)) $(BENCH_FLAGS)
endif
ifneq ($(filter lab,$(or $(WORKLOADS),lab)),)
	@JM_BUILD=$(BUILD) tests/bench/lab $(if $(PEERS),--peers $(PEERS)) $(LAB_FLAGS)
endif
ifneq ($(filter software,$(or $(WORKLOADS),software)),)
	@JM_BUILD=$(BUILD) tests/bench/software $(SOFTWARE_FLAGS)
endif
ifneq ($(filter reuse,$(or $(WORKLOADS),reuse)),)
	@JM_BUILD=$(BUILD) tests/bench/reuse
endif
ifneq ($(filter tunnels,$(or $(WORKLOADS),tunnels)),)
	@JM_BUILD=$(BUILD) tests/bench/tunnels
endif
ifneq ($(filter real_work,$(WORKLOADS)),)
	@JM_BUILD=$(BUILD) tests/bench/real_work $(WORK_FLAGS)
endif

.PHONY: bench
