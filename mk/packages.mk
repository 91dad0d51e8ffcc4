# The Python wheel, which lands in $(BUILD), and the tests that install it and the packages.

RELEASES ?= bookworm trixie jammy noble

# BOOT_FLAGS=--qemu boots a whole virtual machine.
test-systemd: dist
	@scripts/install-packages boot
	@rm -rf $(BUILD)/systemd-test && mkdir $(BUILD)/systemd-test
	@cp $(DEB) tests/systemd/run docs/lab.md docs/alerts.md tests/e2e/support/mail_server.py $(wildcard README.md) $(BUILD)/systemd-test
	BOOT_PACKAGES='bubblewrap, curl, python3-cloudpickle, squashfs-tools' tests/systemd/boot $(BOOT_FLAGS) $(BUILD)/systemd-test

# Real environments, on workers in other releases.
test-roots:
	@scripts/install-packages build test wheel boot
	@$(MAKE) $(PARALLEL) all && $(MAKE) wheel
	JM_RELEASES="$(RELEASES)" $(PYTEST) tests/e2e/files/other_roots.py -v -s

test-fresh:
	@scripts/install-packages fresh
	$(foreach release,$(RELEASES),tests/fresh/run $(release) &&) true

test-distributions: dist
	@scripts/install-packages test boot fresh
	@$(MAKE) $(PARALLEL) e2e-programs
	JM_RELEASES="$(RELEASES)" $(PYTEST) tests/e2e/project/distributions.py -v -s

wheel:
	@scripts/install-packages build wheel
	$(JM_PYTHON) client/python/packaging/wheel_backend.py $(BUILD)

test-wheel: wheel
	@scripts/install-packages test
	$(PYTEST) -m wheel

.PHONY: test-systemd test-roots test-fresh test-distributions wheel test-wheel
