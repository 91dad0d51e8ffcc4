# jm-watch, which is jm dashboard, jm top and jm metrics.
$(BUILD)/bin/jm-watch: $(BUILD)/obj/client/watch/main/jm_watch.o $(call objects,client/watch client/web) $(BUILD)/obj/libcli.a $(COMMON) \
		$(BUILD)/lib/libjm.so
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -o $@ $(filter %.o %.a,$^) -L$(BUILD)/lib -ljm -Wl,-rpath,'$$ORIGIN/../lib' \
		-lmicrohttpd $(shell pkg-config --libs ncursesw) $(COMMON_LIBS)

$(BUILD)/obj/client/web/assets.o: $(wildcard client/web/assets/*)
# ccache would not see that those have changed.
$(BUILD)/obj/client/web/assets.o: export CCACHE_DISABLE := 1
all: $(BUILD)/bin/jm-watch

# Installing its package would start a Prometheus server.
$(BUILD)/tools/promtool:
	@mkdir -p $@.package
	cd $@.package && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb .
	mv $@.package/usr/bin/promtool $@ && rm -r $@.package

test-browser:
	@scripts/install-packages build test browser
	@$(MAKE) $(PARALLEL) e2e-programs $(BUILD)/tools/promtool
	$(PYTEST) -m browser

.PHONY: test-browser
