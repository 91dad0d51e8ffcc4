# The jmcluster package, in $(BUILD)/python, where there is a Python of 3.10 or later with its headers.
# Its extension is on the stable ABI, so any such Python can import it.
JM_PYTHON ?= /usr/bin/python3
PYTHON_HEADER := $(wildcard $(shell $(JM_PYTHON) -c 'import sys, sysconfig; \
	sys.version_info >= (3, 10) and print(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null))
PYTHON_FLAGS := -isystem $(dir $(PYTHON_HEADER))
PYTHON_PACKAGE := $(BUILD)/python/jmcluster
PYTHON_COPIES := $(patsubst client/%,$(BUILD)/%,$(wildcard $(addprefix client/python/jmcluster/,*.py *.pyi py.typed)))
# Where the extension looks for libjm.
PYTHON_RPATH ?= $$ORIGIN/../../lib

$(BUILD)/obj/client/python/%.o: SOURCE_FLAGS += $(PYTHON_FLAGS)
tidy/client/python/%.c: TIDY_FLAGS = $(PYTHON_FLAGS)

$(PYTHON_PACKAGE)/_jm.abi3.so: $(call objects,client/python/native) $(LIBJM)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -o $@ $(filter %.o,$^) -L$(BUILD)/lib -ljm -Wl,-rpath,'$(PYTHON_RPATH)'

$(PYTHON_COPIES): $(BUILD)/%: client/%
	@install -D -m 644 $< $@

python: $(PYTHON_PACKAGE)/_jm.abi3.so $(PYTHON_COPIES)
all: $(if $(PYTHON_HEADER),python)

.PHONY: python
