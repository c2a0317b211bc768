#include "capture/bpf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/host.h"

bool bpf_ready(GError **error)
{
	if (!getenv("TRACEWITNESS_DEBUG"))
		libbpf_set_print(NULL);
	if (!host_has_tracing_capabilities())
		return fail(error, "loading BPF programs needs root, or CAP_BPF and CAP_PERFMON; run it with "
		                   "sudo, or see PRIVILEGES in `man tracewitness`");
	if (access(VMLINUX_BTF, R_OK))
		return fail(error, "this kernel has no BTF (" VMLINUX_BTF
		                   "); use one built with CONFIG_DEBUG_INFO_BTF=y");
	return true;
}

/* libbpf searches the modules for a function that the kernel lacks, and before 1.3 gives up if it may not. */
bool bpf_lacks_sys_admin(void)
{
	return !host_has_capability(CAP_SYS_ADMIN) && libbpf_major_version() == 1 &&
	       libbpf_minor_version() < 3 && !kernel_has("bpf_preempt_disable", BTF_KIND_FUNC);
}

bool fail_bpf(GError **error, const char *what)
{
	const char *cause = g_strerror(errno);

	if (bpf_lacks_sys_admin())
		return fail(
			error,
			"%s: on this kernel, libbpf %s needs CAP_SYS_ADMIN; add that, or run it with sudo",
			what, libbpf_version_string());
	return fail(error,
	            "%s: %s; run `tracewitness doctor`, or set TRACEWITNESS_DEBUG=1 for the kernel's log",
	            what, cause);
}

const struct btf *kernel_types(void)
{
	static struct btf *types;

	return types ?: (types = btf__load_vmlinux_btf());
}

bool kernel_has(const char *name, uint32_t kind)
{
	return kernel_types() && btf__find_by_name_kind(kernel_types(), name, kind) > 0;
}

static int64_t enumerator_value(const struct btf_type *type, size_t index)
{
	return btf_is_enum(type) ? (uint32_t)btf_enum(type)[index].val
	                         : (int64_t)btf_enum64_value(&btf_enum64(type)[index]);
}

void kernel_constants(const char *const *names, int64_t *values, size_t count)
{
	const struct btf *types = kernel_types();

	for (size_t i = 0; i < count; i++)
		values[i] = UNKNOWN;
	for (uint32_t id = 1; types && id < btf__type_cnt(types); id++) {
		const struct btf_type *type = btf__type_by_id(types, id);

		for (size_t member = 0; btf_is_any_enum(type) && member < btf_vlen(type); member++) {
			const char *name = btf__name_by_offset(
				types, btf_is_enum(type) ? btf_enum(type)[member].name_off
							 : btf_enum64(type)[member].name_off);

			for (size_t i = 0; i < count; i++)
				if (strcmp(name, names[i]) == 0)
					values[i] = enumerator_value(type, member);
		}
	}
}

static int run(const struct bpf_program *program, struct bpf_test_run_opts *options)
{
	int status = bpf_prog_test_run_opts(bpf_program__fd(program), options);

	return status ?: (int)options->retval;
}

int run_program(const struct bpf_program *program, uint64_t first, uint64_t second, uint64_t third)
{
	uint64_t arguments[] = { first, second, third };
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return run(program, &options);
}

int run_program_on(const struct bpf_program *program, int cpu, uint64_t argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument, .ctx_size_in = sizeof(argument),
	            .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	return run(program, &options);
}

static int load_copy(const struct bpf_program *program, const struct patch *patches, size_t patch_count,
                     enum bpf_prog_type type, struct bpf_prog_load_opts *options)
{
	size_t count = bpf_program__insn_cnt(program);
	g_autofree struct bpf_insn *code = g_memdup2(bpf_program__insns(program), count * sizeof(*code));

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < patch_count; j++)
			if (BPF_OP(code[i].code) == BPF_MOV && code[i].imm == patches[j].marker)
				code[i].imm = patches[j].value;
	return bpf_prog_load(type, bpf_program__name(program), "GPL", code, count, options);
}

int clone_program(const struct bpf_program *program, const struct patch *patches, size_t patch_count)
{
	return load_copy(program, patches, patch_count, bpf_program__type(program), NULL);
}

int clone_for_function(const struct bpf_program *program, const char *function, const struct patch *patches,
                       size_t patch_count)
{
	int id = btf__find_by_name_kind(kernel_types(), function, BTF_KIND_FUNC);
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
	            .attach_btf_id = id);

	return id < 0 ? id : load_copy(program, patches, patch_count, BPF_PROG_TYPE_TRACING, &options);
}

void aim_load(struct bpf_program *program, int16_t marker, int16_t offset, size_t size)
{
	size_t count = bpf_program__insn_cnt(program);
	g_autofree struct bpf_insn *code = g_memdup2(bpf_program__insns(program), count * sizeof(*code));

	for (size_t i = 0; i < count; i++)
		if (code[i].code == (BPF_LDX | BPF_MEM | BPF_DW) && code[i].off == marker) {
			code[i].code = BPF_LDX | BPF_MEM |
			               (size == 1   ? BPF_B
			                : size == 2 ? BPF_H
			                : size == 4 ? BPF_W
			                            : BPF_DW);
			code[i].off = offset;
		}
	bpf_program__set_insns(program, code, count);
}

/* The perf event stays disabled: the program runs on every CPU regardless, and perf itself does no work. */
int attach_through_perf(int program, int64_t event_id, uint64_t cookie)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT, .size = sizeof(attributes), .config = event_id, .disabled = 1
	};
	auto_fd event =
		(int)syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	return event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
}

static size_t array_size(const struct bpf_map *map)
{
	return (size_t)(bpf_map__value_size(map) + 7) / 8 * 8 * bpf_map__max_entries(map);
}

void *map_array(const struct bpf_map *map)
{
	void *address = mmap(NULL, array_size(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return address == MAP_FAILED ? NULL : address;
}

void unmap_array(const struct bpf_map *map, void *address)
{
	if (address)
		munmap(address, array_size(map));
}
