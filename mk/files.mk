# A real pipeline on five workers that share no folder with their client. Needs root.
test-five-hosts:
	@scripts/install-packages build test five-hosts
	@$(MAKE) $(PARALLEL) e2e-programs
	$(PYTEST) tests/e2e/files/five_hosts.py -v -rP --show-capture=stdout

.PHONY: test-five-hosts

$(BUILD)/tests/disk_faults.so: $(BUILD)/obj/tests/e2e/programs/disk_faults.o
	@mkdir -p $(@D)
	@$(LINK) -shared -o $@ $<

e2e-programs: $(BUILD)/tests/disk_faults.so
