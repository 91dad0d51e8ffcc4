# `make install` and `make uninstall`. The programs find libjm in ../lib, and libjm finds the
# daemons in ../bin, so any PREFIX works with no environment.
PREFIX ?= /usr/local
ifneq ($(filter %install,$(MAKECMDGOALS)),)
$(if $(word 2,$(DESTDIR)$(PREFIX)),$(error make cannot install to a path with a space in it))
endif
# Some shells leave a tilde after = alone.
override PREFIX := $(abspath $(patsubst ~/%,$(HOME)/%,$(PREFIX)))
BINDIR = $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
SHAREDIR = $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
OCTAVEDIR = $(LIBDIR)/jobmanager/octave
PYTHONDIR ?= $(shell $(JM_PYTHON) -c 'import site, sys, sysconfig; prefix = sys.argv[1]; \
	print(next((path for path in site.getsitepackages() if path.startswith(prefix + "/lib")), \
	sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})))' $(PREFIX) 2>/dev/null)
COMPLETIONS = $(SHAREDIR)/bash-completion/completions
PROGRAMS := jm jm-watch nodestatus jobmanagerd workerd
DAEMONS := jobmanagerd workerd
UNITS := $(DAEMONS) jobmanager-metrics

# Only a system-wide install touches /etc.
is_system_prefix = $(filter /usr /usr/local,$(PREFIX))
relative = $(shell realpath -ms --relative-to=$(1) $(2))

install: install-programs install-library install-manual install-services
install: install-python install-octave
	$(if $(DESTDIR),,$(if $(is_system_prefix),-ldconfig))

install-programs: all
	install -D -t $(DESTDIR)$(BINDIR) $(addprefix $(BUILD)/bin/,$(PROGRAMS))
	install -D -m 644 client/cli/completion.bash $(DESTDIR)$(COMPLETIONS)/jm
	ln -sf jm $(DESTDIR)$(COMPLETIONS)/nodestatus

install-library: all
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/lib/$(LIBJM_SONAME)
	ln -sf $(LIBJM_SONAME) $(DESTDIR)$(LIBDIR)/libjm.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include $(LIBJM_HEADERS:%=$(BUILD)/include/%)
	sed 's/@VERSION@/$(VERSION)/; s,@INCLUDEDIR@,$${libdir}/$(call relative,$(LIBDIR),$(PREFIX)/include),' \
		client/lib/jm.pc.in | install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/jm.pc

install-manual: all man
	for section in 1 5 8; do install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/man/man$$section \
		$(BUILD)/man/man$$section/* || exit; done
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/doc/jobmanager $(wildcard README.md) docs/*.md docs/*.png
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/doc/jobmanager/examples $(DAEMONS:%=conf/%.conf)

install-services: all
	for unit in $(UNITS); do sed 's,@BINDIR@,$(BINDIR),' systemd/$$unit.service.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(UNITDIR)/$$unit.service || exit; done
	install -D -m 644 systemd/jobmanager.sysusers $(DESTDIR)$(SYSUSERSDIR)/jobmanager.conf
	$(if $(is_system_prefix),for file in $(DAEMONS:%=%.conf); do \
		test -e $(DESTDIR)/etc/jobmanager/$$file || \
		install -D -m 644 -t $(DESTDIR)/etc/jobmanager conf/$$file || exit; done)

# The extension is linked again, to look for libjm where it now is.
ifneq ($(PYTHON_HEADER),)
install-python: all
	install -D -m 644 -t $(DESTDIR)$(PYTHONDIR)/jmcluster $(PYTHON_COPIES)
	$(LINK) -shared -o $(DESTDIR)$(PYTHONDIR)/jmcluster/_jm.abi3.so $(call objects,client/python/native) \
		-L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/$(call relative,$(PYTHONDIR)/jmcluster,$(LIBDIR))'
	chmod 644 $(DESTDIR)$(PYTHONDIR)/jmcluster/_jm.abi3.so
endif

install-octave: all
	test ! -d $(OCTAVE_BUILD) || { cd $(OCTAVE_BUILD) && \
		find . -type f -exec install -D -m 644 {} $(abspath $(DESTDIR)$(OCTAVEDIR))/{} \; && \
		install -d $(abspath $(DESTDIR)$(OCTAVEDIR))/lib && \
		ln -sf ../../../$(LIBJM_SONAME) $(abspath $(DESTDIR)$(OCTAVEDIR))/lib; }

# Settings and state stay.
uninstall:
	rm -f $(addprefix $(DESTDIR),$(PROGRAMS:%=$(BINDIR)/%) $(COMPLETIONS)/jm $(COMPLETIONS)/nodestatus \
		$(addprefix $(LIBDIR)/,$(LIBJM_SONAME) libjm.so pkgconfig/jm.pc) \
		$(LIBJM_HEADERS:%=$(PREFIX)/include/%) \
		$(addprefix $(SHAREDIR)/man/,man1/jm.1 man1/jm-*.1 man1/nodestatus.1 \
			$(DAEMONS:%=man5/%.conf.5) $(DAEMONS:%=man8/%.8)) \
		$(UNITS:%=$(UNITDIR)/%.service) $(SYSUSERSDIR)/jobmanager.conf)
	rm -rf $(addprefix $(DESTDIR),$(SHAREDIR)/doc/jobmanager $(LIBDIR)/jobmanager \
		$(addsuffix /jmcluster,$(PYTHONDIR)))

.PHONY: install install-programs install-library install-manual install-services install-python \
	install-octave uninstall
