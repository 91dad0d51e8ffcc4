# The daemons' end-to-end tests under ThreadSanitizer, in a build of their own: docs/testing.md.
# It would turn vfork into fork, and a task that cannot start says why through shared memory.
THREADS_MAKE = $(MAKE) BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS="-O1 -g" CPPFLAGS=-Dvfork=__vfork \
	LDFLAGS=$(CURDIR)/tests/e2e/programs/tsan_suppressions.c
THREADS_TESTS ?= $(addprefix tests/e2e/,manager worker files/test_files_onward.py files/test_links.py \
	files/test_steps_in_turn.py damage/test_lost_files.py damage/test_stored_damage.py)

test-threads:
	@scripts/install-packages build test
	@$(THREADS_MAKE) $(PARALLEL) e2e-programs
	@$(THREADS_MAKE) test-e2e PYTEST_FLAGS='$(THREADS_TESTS) $(PYTEST_FLAGS)'

.PHONY: test-threads
