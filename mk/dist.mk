# `make dist` leaves in $(BUILD)/dist a .deb and a tar archive, each for every distribution. They are
# compiled against Debian 11, for its glibc, and carry its other libraries.
DIST := $(BUILD)/dist
DEB = $(DIST)/jobmanager_$(VERSION)_$(shell dpkg --print-architecture).deb
DIST_PARTS := $(abspath $(BUILD))/dist-parts
DIST_ROOT := $(DIST_PARTS)/bullseye
MULTIARCH = $(shell $(CC) -print-multiarch)
DIST_LIBRARIES = $(shell sed -n 's/^build //p' scripts/packages.txt | grep -o '\S*-dev\b')
# Octave's C++ interface changes with each release, so its package is built for that of each.
DIST_OCTAVES := bookworm noble trixie

$(DIST_ROOT)/unpacked: scripts/packages.txt
	@packaging/unpack bullseye $(@D) --needs libstdc++-10-dev $(DIST_LIBRARIES)
	@touch $@

$(DIST_PARTS)/bookworm/unpacked:
	@packaging/unpack bookworm $(@D) octave-dev linux-libc-dev libpython3.11-dev debian-archive-keyring
	@touch $@

$(DIST_PARTS)/trixie/unpacked: $(DIST_PARTS)/bookworm/unpacked
	@KEYRING=$(<D)/usr/share/keyrings/debian-archive-keyring.gpg \
		packaging/unpack trixie $(@D) octave-dev ubuntu-keyring
	@touch $@

$(DIST_PARTS)/noble/unpacked: $(DIST_PARTS)/trixie/unpacked
	@KEYRING=$(<D)/usr/share/keyrings/ubuntu-archive-keyring.gpg COMPONENT=universe \
		packaging/unpack noble $(@D) octave-dev
	@touch $@

# The kernel's and Python's headers are Debian 12's: neither binds a program to a release.
DIST_HEADERS := $(DIST_PARTS)/bookworm/usr/include
DIST_SEARCH = $(DIST_ROOT)/usr/lib/gcc/$(MULTIARCH)/10 $(DIST_ROOT)/usr/lib/$(MULTIARCH) \
	$(DIST_ROOT)/lib/$(MULTIARCH)
DIST_CXX_HEADERS = $(DIST_ROOT)/usr/include/c++/10 $(DIST_ROOT)/usr/include/$(MULTIARCH)/c++/10
DIST_GLIBC_PARTS := -Wl,--push-state,--no-as-needed -ldl -lrt -lutil -Wl,--pop-state
dist_make = $(MAKE) -s $(PARALLEL) BUILD=$(DIST_PARTS)/build SANITIZE= WERROR=1 CFLAGS=-O2 \
	CC='$(CC) --sysroot=$(DIST_ROOT) -include packaging/old_glibc.h' \
	CXX='$(CXX) --sysroot=$(DIST_ROOT) -nostdinc++ $(DIST_CXX_HEADERS:%=-isystem %)' \
	CPPFLAGS='-D_GNU_SOURCE -isystem $(DIST_HEADERS) -isystem $(DIST_HEADERS)/$(MULTIARCH)' \
	LDFLAGS='$(DIST_GLIBC_PARTS) $(foreach folder,$(DIST_SEARCH),-B$(folder) -L$(folder) -Xlinker -rpath-link=$(folder))' \
	PYTHON_HEADER=$(DIST_HEADERS)/python3.11/Python.h OCTAVE_MEX_LIBRARY=

# $(call dist_install,NAME,PREFIX,PYTHONDIR)
define dist_install
	@rm -rf $(DIST_PARTS)/$(1)
	+@$(dist_make) OCTAVE_HEADERS= DESTDIR=$(DIST_PARTS)/$(1) PREFIX=$(2) PYTHONDIR=$(2)/$(3) \
		install-programs install-library install-manual install-services install-python
	+@for release in $(DIST_OCTAVES); do \
		headers=$$(echo $(DIST_PARTS)/$$release/usr/include/octave-*/octave) && \
		api=$$(sed -n 's/^.define OCTAVE_API_VERSION "\(.*\)"/\1/p' $$headers/version.h) && \
		$(dist_make) OCTAVE_HEADERS=$$headers OCTAVE_BUILD=$(DIST_PARTS)/build/$$api \
			DESTDIR=$(DIST_PARTS)/$(1) PREFIX=$(2) OCTAVEDIR=$(2)/lib/jobmanager/$$api install-octave && \
		mkdir -p $(DIST_PARTS)/$(1)$(2)/share/octave/site/$$api/m && \
		ln -sr $(DIST_PARTS)/$(1)$(2)/lib/jobmanager/$$api \
			$(DIST_PARTS)/$(1)$(2)/share/octave/site/$$api/m/jobmanager || exit; done
	@packaging/bundle $(DIST_PARTS)/$(1)$(2) $(DIST_ROOT)
endef

dist:
	@scripts/install-packages build dist
	@$(MAKE) $(DIST_ROOT)/unpacked $(DIST_OCTAVES:%=$(DIST_PARTS)/%/unpacked) && $(MAKE) dist-files

dist-files:
	@rm -rf $(DIST) && mkdir -p $(DIST)
	$(call dist_install,deb,/usr,lib/python3/dist-packages)
	@packaging/make-deb $(DIST_PARTS)/deb $(VERSION) $(DEB)
	$(call dist_install,tar,/usr/local,lib/jobmanager/python)
	tar -C $(DIST_PARTS)/tar/usr --owner=0 --group=0 --transform='s,^local,jobmanager-$(VERSION),S' \
		-czf $(DIST)/jobmanager-$(VERSION)-linux-$(shell uname -m).tar.gz local

.PHONY: dist dist-files
