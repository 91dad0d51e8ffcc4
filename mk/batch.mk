# jm burst on real schedulers, and Snakemake on a real cluster. Needs root.
test-batch: test-snakemake
	@scripts/install-packages build test batch
	@$(MAKE) $(PARALLEL) e2e-programs $(BUILD)/batch/unpacked
	tests/batch/isolate env $(PYTEST) $(CURDIR)/tests/e2e/cli/batch.py -v -rP --show-capture=stdout

# Each from PyPI, in an environment of its own.
SNAKEMAKES ?= $(CURDIR)/$(BUILD)/snakemake
test-snakemake:
	@scripts/install-packages build test bench
	@$(MAKE) $(PARALLEL) e2e-programs
	tests/bench/install-peer $(SNAKEMAKES)/7 snakemake==7.32.4 'pulp<2.8' 'setuptools<80'
	tests/bench/install-peer $(SNAKEMAKES)/9 'snakemake==9.*' snakemake-executor-plugin-cluster-generic
	tests/batch/isolate env JM_SNAKEMAKES=$(SNAKEMAKES) $(PYTEST) $(CURDIR)/tests/e2e/cli/snakemakes.py -v

# These two both own qsub, so they cannot be installed together.
$(BUILD)/batch/unpacked:
	@rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && apt-get -qq download slurm-wlm-torque \
		$(addprefix gridengine-,client common exec master)
	cd $(@D) && for deb in *.deb; do dpkg -x $$deb $${deb%%-*} || exit; done
	@touch $@

.PHONY: test-batch test-snakemake
