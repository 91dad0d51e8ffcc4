# What the tests of result files preload into jm.
$(BUILD)/tests/odd_disk.so: $(BUILD)/obj/tests/e2e/programs/odd_disk.o
	@mkdir -p $(@D)
	@$(LINK) -shared -o $@ $<

e2e-programs: $(BUILD)/tests/odd_disk.so

# ThreadSanitizer calls some of its functions before it is ready to check them.
$(BUILD)/obj/tests/e2e/programs/odd_disk.o $(BUILD)/tests/odd_disk.so: SANITIZERS :=
