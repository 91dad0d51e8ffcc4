MANAGER_LIBS := -lczmq -lsqlite3 -larchive -lsystemd

$(BUILD)/bin/jobmanagerd: $(call objects,jobmanager) $(COMMON)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(MANAGER_LIBS) $(COMMON_LIBS)

all: $(BUILD)/bin/jobmanagerd

PRELOADED := $(BUILD)/tests/stall.so $(BUILD)/tests/failing_database.so

$(PRELOADED): $(BUILD)/tests/%.so: $(BUILD)/obj/tests/e2e/programs/%.o
	@mkdir -p $(@D)
	@$(LINK) -shared -o $@ $<

e2e-programs: $(PRELOADED)
