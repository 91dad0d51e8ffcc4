# The Octave package, where Octave's headers are installed: $(BUILD)/octave for addpath, and with
# `make octave-package` an archive for `pkg install`, which holds libjm and the daemons too.
OCTAVE_HEADERS := $(shell mkoctfile -p OCTINCLUDEDIR 2>/dev/null)
# From Octave 10, a MEX file must say which liboctmex it was built for.
OCTAVE_MEX_LIBRARY := $(wildcard $(shell mkoctfile -p OCTLIBDIR 2>/dev/null)/liboctmex.so.?)
OCTAVE_FLAGS := -isystem $(OCTAVE_HEADERS) -fexceptions \
	$(patsubst .%,-DOCTAVE_MEX_SOVERSION=%,$(suffix $(OCTAVE_MEX_LIBRARY)))
OCTAVE_MEX := $(BUILD)/octave/__jm__.mex
OCTAVE_COPIES := $(patsubst client/octave/m/%,$(BUILD)/octave/%,$(shell find client/octave/m -name '*.m'))
OCTAVE_INTERNALS := $(patsubst client/octave/internal/%,$(BUILD)/octave/%,$(wildcard client/octave/internal/*.m))
OCTAVE_ARCHIVE = $(BUILD)/jobmanager-octave-$(VERSION).tar.gz

# Futures are a class of their own, with these methods of jmobject.
OCTAVE_SHARED := $(patsubst %,$(BUILD)/octave/@jmfuture/%.m,arrayfun cancel delete destroy disp eq \
	fetchOutputs fieldnames get isa isprop isvalid ne subsref wait waitForState \
	private/futures_take private/kinds_of)

# `help NAME` does not look in classes, so these methods each get a function with their help.
OCTAVE_HELP := $(patsubst %,$(BUILD)/octave/%.m,afterAll afterEach cancel createCommunicatingJob createJob \
	createParallelJob createTask demote destroy fetchNext fetchOutputs findJob findTask \
	getAllOutputArguments promote resume submit ticBytes tocBytes wait waitForState)

$(BUILD)/obj/client/octave/%.o: SOURCE_FLAGS += $(OCTAVE_FLAGS)
tidy/client/octave/%.c: TIDY_FLAGS = $(OCTAVE_FLAGS)

# nodelete: libzmq's threads outlive Octave's unloading of MEX files at exit.
$(OCTAVE_MEX): $(call objects,client/octave/native) $(COMMON) $(LIBJM)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -o $@ $(filter %.o,$^) $(COMMON) -L$(BUILD)/lib -ljm -lxxhash -lm \
		-Wl,-z,nodelete,-rpath,'$$ORIGIN/lib:$$ORIGIN/../lib'

# What needs Octave's C++ API is in .oct files.
OCTAVE_CXX_FLAGS = -std=gnu++17 -iquote . -isystem $(OCTAVE_HEADERS) -isystem $(OCTAVE_HEADERS)/.. \
	$(CPPFLAGS)

$(BUILD)/obj/%.o: %.cc
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CXX) $(OCTAVE_CXX_FLAGS) $(filter-out %-prototypes,$(WARNINGS)) $(HARDENING) $(SANITIZERS) \
		-fPIC -pthread $(CFLAGS) -MMD -MP -c -o $@ $<

# nodelete: Octave's objects point into it until the process ends.
$(BUILD)/octave/%.oct:
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) $(SANITIZERS) -pthread $(CFLAGS) -shared -Wl,-z,relro,-z,now,-z,nodelete $(LDFLAGS) -o $@ $^

tidy/%.cc: %.cc
	@clang-tidy --quiet $< -- $(OCTAVE_CXX_FLAGS) -fno-caret-diagnostics

$(BUILD)/octave/__jm_object__.oct: $(BUILD)/obj/client/octave/native/objects.o

$(BUILD)/octave/PKG_DEL: client/octave/PKG_DEL
	@install -D -m 644 $< $@

$(OCTAVE_COPIES): $(BUILD)/octave/%: client/octave/m/%
	@install -D -m 644 $< $@

# One folder, so that one addpath is enough.
$(OCTAVE_INTERNALS): $(BUILD)/octave/%: client/octave/internal/%
	@install -D -m 644 $< $@

$(OCTAVE_SHARED): $(BUILD)/octave/@jmfuture/%: client/octave/m/@jmobject/%
	@install -D -m 644 $< $@

.SECONDEXPANSION:
$(OCTAVE_HELP): $(BUILD)/octave/%.m: $$(wildcard client/octave/m/@jm*/$$*.m)
	@mkdir -p $(@D)
	@{ echo 'function varargout = $*(varargin)'; sed -n '2,/^ *[^ %]/{/^ *%/p}' $<; \
		echo "  [varargout{1:nargout}] = jm__without_object('$*', varargin{:});"; echo end; } >$@

octave: $(OCTAVE_MEX) $(BUILD)/octave/__jm_object__.oct $(BUILD)/octave/PKG_DEL \
	$(OCTAVE_COPIES) $(OCTAVE_INTERNALS) $(OCTAVE_SHARED) $(OCTAVE_HELP)
all: $(if $(OCTAVE_HEADERS),octave)

octave-package: all
	@rm -rf $(BUILD)/octave-package && mkdir -p $(BUILD)/octave-package/jobmanager
	@cd $(BUILD)/octave-package/jobmanager && cp -r ../../octave inst && \
		install -D -t inst/lib ../../lib/$(LIBJM_SONAME) && \
		install -D -t inst/bin ../../bin/jobmanagerd ../../bin/workerd ../../bin/jm && \
		cp $(abspath debian/copyright) COPYING && \
		sed 's/@VERSION@/$(VERSION)/; s/@DATE@/'$$(date -I)/ $(abspath client/octave/DESCRIPTION.in) >DESCRIPTION
	tar -czf $(OCTAVE_ARCHIVE) -C $(BUILD)/octave-package jobmanager

e2e-programs: $(if $(OCTAVE_HEADERS),octave-package)

# OCTAVES names the prefixes of other releases: see docs/testing.md.
test-octaves: e2e-programs
	$(PYTEST) tests/e2e/octave
	$(foreach prefix,$(OCTAVES),scripts/test-octave $(BUILD) $(prefix) &&) true

.PHONY: octave octave-package test-octaves
