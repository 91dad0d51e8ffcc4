# How any C file is compiled and linked. WERROR=1 makes warnings errors; SANITIZE=address,undefined
# (with another BUILD) adds those checks.
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
HARDENING := -fstack-protector-strong -fstack-clash-protection \
	$(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -iquote . -iquote $(BUILD)/gen $(CPPFLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(HARDENING) $(SANITIZERS) -fPIC -fvisibility=hidden \
	-pthread $(CFLAGS)
LINK = $(CC) $(SANITIZERS) -pthread $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)

# $(call objects,FOLDER...): an object for each C file in or below those folders, but for programs' own
# in main/.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(shell find $(1) -name '*.c' ! -path '*/main/*')))

PROTOS := $(patsubst proto/%.proto,%,$(wildcard proto/*.proto))
PROTO_HEADER := $(PROTOS:%=$(BUILD)/gen/proto/%.pb-c.h)
MIGRATION_OBJECTS := $(patsubst %,$(BUILD)/obj/jobmanager/files/%.o,names rehash trailer)
COMMON := $(BUILD)/obj/libcommon.a
COMMON_LIBS := -lzmq -lsodium -lnettle -lxxhash -lprotobuf-c -lconfig -ljansson -lzstd -lm

$(BUILD)/gen/proto/%.pb-c.c $(BUILD)/gen/proto/%.pb-c.h: proto/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=proto --c_out=$(@D) $<

$(BUILD)/obj/proto/%.o: $(BUILD)/gen/proto/%.pb-c.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.o: %.c | $(PROTO_HEADER)
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(COMMON): $(call objects,common) $(PROTOS:%=$(BUILD)/obj/proto/%.o)
	@rm -f $@
	@$(AR) rcs $@ $^

all: $(COMMON)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
