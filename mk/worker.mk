# workerd.
WORKER_OBJECTS := $(call objects,worker)
WORKER_LIBS = -lsystemd -larchive

$(BUILD)/bin/workerd: $(WORKER_OBJECTS) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(WORKER_LIBS) $(COMMON_LIBS)

all: $(BUILD)/bin/workerd

# The runner that the end-to-end tests drive.
$(BUILD)/tests/runner $(BUILD)/tests/dcr: $(BUILD)/tests/%: $(BUILD)/obj/tests/e2e/programs/%.o \
		$(BUILD)/lib/libjm.so
	@mkdir -p $(@D)
	@$(LINK) -o $@ $< -L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/../lib'

e2e-programs: $(BUILD)/tests/runner $(BUILD)/tests/dcr

NVML_STAND_IN := $(BUILD)/tests/nvml/libnvidia-ml.so.1
$(NVML_STAND_IN): $(BUILD)/obj/tests/e2e/programs/nvml.o
	@mkdir -p $(@D)
	@$(LINK) -shared -Wl,-soname,$(@F) -o $@ $<

e2e-programs: $(NVML_STAND_IN)

test-memory: dist
	@scripts/install-packages boot
	@rm -rf $(BUILD)/memory-test && mkdir $(BUILD)/memory-test
	@cp $(DEB) $(BUILD)/memory-test && cp tests/systemd/memory $(BUILD)/memory-test/run
	BOOT_MEMORY_MB=384 tests/systemd/boot --qemu $(BUILD)/memory-test

.PHONY: test-memory

test-pytorch:
	@scripts/install-packages build test pytorch
	@$(MAKE) $(PARALLEL) e2e-programs
	$(PYTEST) tests/e2e/together/pytorch.py

.PHONY: test-pytorch

tidy/tests/e2e/together/all_reduce.c: TIDY_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I mpich))
