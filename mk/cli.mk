# jm and nodestatus, and `make man`, which leaves the man pages in $(BUILD)/man/man{1,5,8}.
CLI := $(BUILD)/obj/libcli.a
CLI_PROGRAMS := $(BUILD)/bin/jm $(BUILD)/bin/nodestatus
MANUAL_WRITER := $(BUILD)/obj/write_manual

$(CLI): $(call objects,client/cli)
	@rm -f $@
	@$(AR) rcs $@ $^

define link_cli_program
@mkdir -p $(@D)
@echo "link $@"
@$(LINK) -o $@ $< $(CLI) $(COMMON) -L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/../lib' -lcsv $(COMMON_LIBS)
endef

$(CLI_PROGRAMS): $(BUILD)/bin/%: $(BUILD)/obj/client/cli/main/%.o $(CLI) $(COMMON) $(BUILD)/lib/libjm.so
	$(link_cli_program)

$(MANUAL_WRITER): $(BUILD)/obj/client/cli/main/write_manual.o $(CLI) $(COMMON) $(BUILD)/lib/libjm.so
	$(link_cli_program)

$(BUILD)/man/made: $(MANUAL_WRITER) $(BUILD)/bin/jobmanagerd $(BUILD)/bin/workerd \
		$(wildcard man/* conf/*.conf)
	@man/build $(BUILD)
	@touch $@

man: $(BUILD)/man/made
cli: $(CLI_PROGRAMS)
all: cli

.PHONY: man cli
e2e-programs: man
