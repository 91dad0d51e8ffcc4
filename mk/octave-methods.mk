# The methods that client/octave/methods.txt lists, each as a file.
$(BUILD)/obj/octave-methods.done: client/octave/methods.txt scripts/octave-methods
	@mkdir -p $(@D)
	@scripts/octave-methods $< $(BUILD)/octave
	@touch $@

octave: $(BUILD)/obj/octave-methods.done
