# libjm, with its headers and pkg-config file, laid out in the build folder as it is installed.
VERSION := $(shell sed -n 's/^.define SOFTWARE_VERSION "\(.*\)"/\1/p' common/base/limits.h)
LIBJM := $(BUILD)/lib/libjm.so
LIBJM_SONAME := libjm.so.0
LIBJM_LIBS := -lcsv $(COMMON_LIBS)
LIBJM_HEADERS := $(notdir $(wildcard client/lib/jm*.h))

$(BUILD)/lib/$(LIBJM_SONAME): $(call objects,client/lib client/plan) $(COMMON) client/lib/libjm.map
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,$(LIBJM_SONAME),--version-script=client/lib/libjm.map \
		$(if $(SANITIZE),,-z defs) -o $@ $(filter %.o,$^) $(COMMON) $(LIBJM_LIBS)

$(LIBJM): $(BUILD)/lib/$(LIBJM_SONAME)
	@ln -sf $(LIBJM_SONAME) $@

$(LIBJM_HEADERS:%=$(BUILD)/include/%): $(BUILD)/include/%: client/lib/%
	@install -D -m 644 $< $@

$(BUILD)/lib/pkgconfig/jm.pc: client/lib/jm.pc.in common/base/limits.h
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/; s,@INCLUDEDIR@,$${pcfiledir}/../../include,' $< > $@

all: $(LIBJM) $(LIBJM_HEADERS:%=$(BUILD)/include/%) $(BUILD)/lib/pkgconfig/jm.pc

LIBJM_TEST_PROGRAMS := $(BUILD)/tests/feeds $(BUILD)/tests/flows

$(LIBJM_TEST_PROGRAMS): $(BUILD)/tests/%: $(BUILD)/obj/tests/e2e/programs/%.o $(LIBJM)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $< -L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/../lib'

e2e-programs: $(LIBJM_TEST_PROGRAMS)
