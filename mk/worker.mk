# workerd.
WORKER_OBJECTS := $(call objects,worker $(patsubst %/,%,$(wildcard worker/*/)))
WORKER_LIBS = -lsystemd -larchive -lzstd

$(BUILD)/bin/workerd: $(WORKER_OBJECTS) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(WORKER_LIBS) $(COMMON_LIBS)

all: $(BUILD)/bin/workerd
