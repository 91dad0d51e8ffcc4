# The Octave package, where the headers of Octave 7 or later are installed: $(BUILD)/octave for addpath, and with
# `make octave-package` an archive for `pkg install`, which holds libjm and the daemons too.
OCTAVE_HEADERS := $(shell mkoctfile -p OCTINCLUDEDIR 2>/dev/null | grep -v '/octave-[1-6]\.')
OCTAVE_BUILD := $(BUILD)/octave
OCTAVE_OBJECTS := $(BUILD)/obj/client/$(notdir $(OCTAVE_BUILD))
# From Octave 10, a MEX file must say which liboctmex it was built for.
OCTAVE_MEX_LIBRARY := $(wildcard $(shell mkoctfile -p OCTLIBDIR 2>/dev/null)/liboctmex.so.?)
OCTAVE_FLAGS := -isystem $(OCTAVE_HEADERS) -fexceptions \
	$(patsubst .%,-DOCTAVE_MEX_SOVERSION=%,$(suffix $(OCTAVE_MEX_LIBRARY)))
OCTAVE_MEX := $(OCTAVE_BUILD)/__jm__.mex
OCTAVE_COPIES := $(patsubst client/octave/m/%,$(OCTAVE_BUILD)/%,$(shell find client/octave/m -name '*.m'))
OCTAVE_INTERNALS := $(patsubst client/octave/internal/%,$(OCTAVE_BUILD)/%,$(wildcard client/octave/internal/*.m))
OCTAVE_ARCHIVE = $(BUILD)/jobmanager-octave-$(VERSION).tar.gz

# Futures are a class of their own, with these methods of jmobject.
OCTAVE_SHARED := $(patsubst %,$(OCTAVE_BUILD)/@jmfuture/%.m,arrayfun cancel delete destroy disp eq \
	fetchOutputs fieldnames get isa isprop isvalid ne subsref wait waitForState \
	private/futures_take private/kinds_of)

# `help NAME` does not look in classes, so these methods each get a function with their help.
OCTAVE_HELP := $(patsubst %,$(OCTAVE_BUILD)/%.m,afterAll afterEach cancel createCommunicatingJob createJob \
	createParallelJob createTask demote destroy fetchNext fetchOutputs findJob findTask \
	getAllOutputArguments promote resume submit ticBytes tocBytes wait waitForState)

$(OCTAVE_OBJECTS)/%.o: client/octave/%.c | $(PROTO_HEADER)
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) $(OCTAVE_FLAGS) -MMD -MP -c -o $@ $<

tidy/client/octave/%.c: TIDY_FLAGS = $(OCTAVE_FLAGS)

# nodelete: libzmq's threads outlive Octave's unloading of MEX files at exit.
$(OCTAVE_MEX): $(patsubst client/octave/%.c,$(OCTAVE_OBJECTS)/%.o,$(wildcard client/octave/native/*.c)) \
		$(COMMON) $(LIBJM)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -o $@ $(filter %.o,$^) $(COMMON) -L$(BUILD)/lib -ljm -lxxhash -lm \
		-Wl,-z,nodelete,-rpath,'$$ORIGIN/lib:$$ORIGIN/../lib'

# What needs Octave's C++ API is in .oct files.
OCTAVE_CXX_FLAGS = -std=gnu++17 -iquote . -isystem $(OCTAVE_HEADERS) -isystem $(OCTAVE_HEADERS)/.. \
	$(CPPFLAGS)

$(OCTAVE_OBJECTS)/%.o: client/octave/%.cc
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CXX) $(OCTAVE_CXX_FLAGS) $(filter-out %-prototypes,$(WARNINGS)) $(HARDENING) $(SANITIZERS) \
		-fPIC -pthread $(CFLAGS) -MMD -MP -c -o $@ $<

# nodelete: Octave's objects point into it until the process ends.
$(OCTAVE_BUILD)/%.oct:
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) $(SANITIZERS) -pthread $(CFLAGS) -shared -Wl,-z,relro,-z,now,-z,nodelete $(LDFLAGS) -o $@ $^

# The analyser cannot follow the reference counts of Octave's values.
tidy/%.cc: %.cc
	@clang-tidy --quiet --checks='-clang-analyzer-cplusplus.NewDelete*' $< -- $(OCTAVE_CXX_FLAGS) -fno-caret-diagnostics

$(OCTAVE_BUILD)/__jm_object__.oct: $(OCTAVE_OBJECTS)/native/objects.o

$(OCTAVE_BUILD)/PKG_DEL: client/octave/PKG_DEL
	@install -D -m 644 $< $@

$(OCTAVE_COPIES): $(OCTAVE_BUILD)/%: client/octave/m/%
	@install -D -m 644 $< $@

# One folder, so that one addpath is enough.
$(OCTAVE_INTERNALS): $(OCTAVE_BUILD)/%: client/octave/internal/%
	@install -D -m 644 $< $@

$(OCTAVE_SHARED): $(OCTAVE_BUILD)/@jmfuture/%: client/octave/m/@jmobject/%
	@install -D -m 644 $< $@

.SECONDEXPANSION:
$(OCTAVE_HELP): $(OCTAVE_BUILD)/%.m: $$(wildcard client/octave/m/@jm*/$$*.m)
	@mkdir -p $(@D)
	@{ echo 'function varargout = $*(varargin)'; sed -n '2,/^ *[^ %]/{/^ *%/p}' $<; \
		echo "  [varargout{1:nargout}] = jm__without_object('$*', varargin{:});"; echo end; } >$@

octave: $(OCTAVE_MEX) $(OCTAVE_BUILD)/__jm_object__.oct $(OCTAVE_BUILD)/PKG_DEL \
	$(OCTAVE_COPIES) $(OCTAVE_INTERNALS) $(OCTAVE_SHARED) $(OCTAVE_HELP)
all: $(if $(OCTAVE_HEADERS),octave)

# The part of the Octave package that takes over parfor and spmd.
$(OCTAVE_BUILD)/__jm_tree__.oct: $(patsubst client/octave/%.cc,$(OCTAVE_OBJECTS)/%.o,$(wildcard client/octave/tree/*.cc))

$(OCTAVE_BUILD)/PKG_ADD: client/octave/PKG_ADD $(OCTAVE_BUILD)/__jm_tree__.oct
	@install -D -m 644 $< $@

octave: $(OCTAVE_BUILD)/PKG_ADD

# The methods that client/octave/methods.txt lists, each as a file.
$(OCTAVE_OBJECTS)/methods.done: client/octave/methods.txt scripts/octave-methods
	@mkdir -p $(@D)
	@scripts/octave-methods $< $(OCTAVE_BUILD)
	@touch $@

octave: $(OCTAVE_OBJECTS)/methods.done

octave-package: all
	@rm -rf $(BUILD)/octave-package && mkdir -p $(BUILD)/octave-package/jobmanager
	@cd $(BUILD)/octave-package/jobmanager && cp -r ../../octave inst && \
		install -D -t inst/lib ../../lib/$(LIBJM_SONAME) && \
		install -D -t inst/bin ../../bin/jobmanagerd ../../bin/workerd ../../bin/jm && \
		cp $(abspath packaging/copyright) COPYING && \
		sed 's/@VERSION@/$(VERSION)/; s/@DATE@/'$$(date -I)/ $(abspath client/octave/DESCRIPTION.in) >DESCRIPTION
	tar -czf $(OCTAVE_ARCHIVE) -C $(BUILD)/octave-package jobmanager

e2e-programs: $(if $(OCTAVE_HEADERS),octave-package)

# OCTAVES names the prefixes of other releases: see docs/testing.md.
test-octaves: e2e-programs
	$(PYTEST) tests/e2e/octave
	$(foreach prefix,$(OCTAVES),scripts/test-octave $(BUILD) $(prefix) &&) true

.PHONY: octave octave-package test-octaves
