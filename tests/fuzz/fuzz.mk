# Seconds for each fuzzer.
FUZZ_SECONDS ?= 12
FUZZ_FLAGS = $(TEST_FLAGS) $(SANITIZE) -fsanitize=fuzzer

# What a trace file's bytes reach is instrumented; the rest is linked as it was built.
FUZZED_SOURCES := $(wildcard $(addprefix user/,trace/text_*.c trace/dat_[bpr]*.c judge/foreign*.c explain/[mp]*.c examine/survey.c)) \
	$(patsubst %,user/trace/%.c,chunk cursor layout names reader sniff source stats values)
FUZZ_TRACE_OBJECTS := $(patsubst %.c,$(BUILD)/fuzzed/%.o,tests/fuzz/trace.c $(FUZZED_SOURCES)) \
	$(patsubst %.c,$(BUILD)/%.o,tests/support/made_trace.c $(filter-out $(FUZZED_SOURCES),$(CORE_SOURCES)))

$(BUILD)/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(FUZZ_FLAGS) -MD -MP -c -o $@ $<

$(BUILD)/tests/fuzz-filter: tests/fuzz/filter.c $(wildcard user/filter/*.[ch] user/base/*.[ch] bpf/filter_*.h)
	@mkdir -p $(@D)
	$(CLANG) $(FUZZ_FLAGS) -o $@ $(filter %.c,$^) $(CORE_LIBS)

$(BUILD)/tests/fuzz-trace: $(FUZZ_TRACE_OBJECTS)
	$(CLANG) $(FUZZ_FLAGS) -o $@ $^ $(CORE_LIBS)

# usage: $(call run_fuzzer,NAME,ARGUMENTS)
define run_fuzzer
	@echo "[ RUN      ] fuzz_$1"
	@G_SLICE=always-malloc $(BUILD)/tests/fuzz-$1 -seed=1 -max_total_time=$(FUZZ_SECONDS) -dict=tests/fuzz/$1.dict \
		-artifact_prefix=$(BUILD)/ $2 >$(BUILD)/fuzz.log 2>&1 || { tail -40 $(BUILD)/fuzz.log; echo "[  FAILED  ] fuzz_$1"; exit 1; }
	@tail -1 $(BUILD)/fuzz.log; echo "[       OK ] fuzz_$1"
endef

fuzz:
	@$(MAKE) --no-print-directory -s -j$$(nproc) $(BUILD)/tests/fuzz-filter $(BUILD)/tests/fuzz-trace
	$(call run_fuzzer,filter,-max_len=4200)
	@rm -rf $(BUILD)/corpus; mkdir $(BUILD)/corpus
	@for file in tests/fixtures/traces/*.gz; do zcat $$file | head -c 3000 >$(BUILD)/corpus/$$(basename $$file .gz); done
	$(call run_fuzzer,trace,-max_len=80000 -malloc_limit_mb=200 $(BUILD)/corpus)
