# The Octave package's one part in C++, which takes over parfor and spmd.
OCTAVE_TREE_FLAGS = -std=gnu++17 -iquote . -isystem $(OCTAVE_HEADERS) -isystem $(OCTAVE_HEADERS)/.. \
	$(CPPFLAGS)
OCTAVE_TREE := $(patsubst %.cc,$(BUILD)/obj/%.o,$(wildcard client/octave/tree/*.cc))

$(OCTAVE_TREE): $(BUILD)/obj/%.o: %.cc
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CXX) $(OCTAVE_TREE_FLAGS) $(filter-out %-prototypes,$(WARNINGS)) $(HARDENING) $(SANITIZERS) \
		-fPIC -pthread $(CFLAGS) -MMD -MP -c -o $@ $<

# nodelete: Octave's classes point into it until the process ends.
$(BUILD)/octave/__jm_tree__.oct: $(OCTAVE_TREE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(CXX) $(SANITIZERS) -pthread $(CFLAGS) -shared -Wl,-z,relro,-z,now,-z,nodelete $(LDFLAGS) -o $@ $^

$(BUILD)/octave/PKG_ADD: client/octave/PKG_ADD $(BUILD)/octave/__jm_tree__.oct
	@install -D -m 644 $< $@

octave: $(BUILD)/octave/PKG_ADD

tidy/%.cc: %.cc
	@clang-tidy --quiet $< -- $(OCTAVE_TREE_FLAGS) -fno-caret-diagnostics
