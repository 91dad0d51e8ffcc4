# jm burst on real schedulers, and Snakemake on a real cluster. Needs root.
test-batch:
	@scripts/install-packages build test batch
	@$(MAKE) $(PARALLEL) e2e-programs $(BUILD)/batch/unpacked
	tests/batch/isolate env $(PYTEST) $(CURDIR)/tests/e2e/cli/batch.py -v -rP --show-capture=stdout

# These two both own qsub, so they cannot be installed together.
$(BUILD)/batch/unpacked:
	@rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && apt-get -qq download slurm-wlm-torque \
		$(addprefix gridengine-,client common exec master)
	cd $(@D) && for deb in *.deb; do dpkg -x $$deb $${deb%%-*} || exit; done
	@touch $@

.PHONY: test-batch
