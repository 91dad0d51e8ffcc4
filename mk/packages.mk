# The Debian package and the Python wheel, which land in $(BUILD), and the tests that install them.
DEB_SOURCE = $(BUILD)/deb/source
DEB = $(BUILD)/jobmanager_$(VERSION)_$(shell dpkg --print-architecture).deb

# In a copy of the source, since debhelper writes into it. The copy's objects serve the next time.
deb:
	@scripts/install-packages build deb
	@mkdir -p $(DEB_SOURCE)
	@find $(DEB_SOURCE) -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	@cp -a $(filter-out build% $(BUILD),$(wildcard *)) $(DEB_SOURCE)
	cd $(DEB_SOURCE) && env -u MAKEFLAGS -u BUILD -u SANITIZE -u CFLAGS \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --jobs=$(CORES)
	cp $(BUILD)/deb/$(notdir $(DEB)) $(DEB)

lint-deb: deb
	@scripts/install-packages boot
	lintian --fail-on error,warning $(DEB)

# BOOT_FLAGS=--qemu boots a whole virtual machine.
test-systemd: deb
	@scripts/install-packages boot
	@rm -rf $(BUILD)/systemd-test && mkdir $(BUILD)/systemd-test
	@cp $(DEB) tests/systemd/run docs/lab.md $(wildcard README.md) $(BUILD)/systemd-test
	tests/systemd/boot $(BOOT_FLAGS) $(BUILD)/systemd-test

# Real environments, on workers in other releases. ROOTS="trixie jammy=MIRROR" names those.
test-roots:
	@scripts/install-packages build test wheel boot
	@$(MAKE) $(PARALLEL) all && $(MAKE) wheel
	JM_ROOTS="$(ROOTS)" $(PYTEST) tests/e2e/files/other_roots.py -v -s

test-fresh:
	@scripts/install-packages fresh
	tests/fresh/run

wheel:
	@scripts/install-packages build wheel
	$(JM_PYTHON) client/python/packaging/wheel_backend.py $(BUILD)

test-wheel: wheel
	@scripts/install-packages test
	$(PYTEST) -m wheel

.PHONY: deb lint-deb test-systemd test-roots test-fresh wheel test-wheel
