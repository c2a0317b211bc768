FUZZ_SECONDS ?= 30

$(BUILD)/tests/fuzz-filter: tests/fuzz/filter.c $(wildcard user/filter/*.[ch] user/base/*.[ch] bpf/filter_*.h) user/judge/finding.c
	@mkdir -p $(@D)
	$(CLANG) $(TEST_FLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.c,$^) $(CORE_LIBS)

fuzz: $(BUILD)/tests/fuzz-filter
	@echo "[ RUN      ] fuzz_filter"
	@G_SLICE=always-malloc $< -seed=1 -max_len=4200 -max_total_time=$(FUZZ_SECONDS) -dict=tests/fuzz/filter.dict -artifact_prefix=$(BUILD)/ \
		>$(BUILD)/fuzz.log 2>&1 || { tail -40 $(BUILD)/fuzz.log; echo "[  FAILED  ] fuzz_filter"; exit 1; }
	@tail -1 $(BUILD)/fuzz.log; echo "[       OK ] fuzz_filter"
