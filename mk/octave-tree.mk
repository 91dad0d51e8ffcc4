# The part of the Octave package that takes over parfor and spmd.
$(BUILD)/octave/__jm_tree__.oct: $(patsubst %.cc,$(BUILD)/obj/%.o,$(wildcard client/octave/tree/*.cc))

$(BUILD)/octave/PKG_ADD: client/octave/PKG_ADD $(BUILD)/octave/__jm_tree__.oct
	@install -D -m 644 $< $@

octave: $(BUILD)/octave/PKG_ADD
