# Every case of the damage sweep: docs/testing.md.
test-damage:
	@scripts/install-packages build test
	@$(MAKE) $(PARALLEL) e2e-programs
	$(PYTEST) -n $(PYTEST_AT_ONCE) -m damage -rP --show-capture=stdout

# It is also loaded into programs that have no sanitizer, such as a shell.
$(BUILD)/obj/tests/e2e/programs/disk_faults.o $(BUILD)/tests/disk_faults.so: SANITIZERS :=

.PHONY: test-damage
