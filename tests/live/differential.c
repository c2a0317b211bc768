/*
 * Seeded random filters over real events: the kernel, the BPF predicate and the one on stored records must
 * all agree.
 */
#include "live/harness.h"

#include <stdio.h>

#include "support/variety.h"

#define PICK(list) ((list)[draw(author->random, 0, G_N_ELEMENTS(list) - 1)])
#define ENTER(name) "syscalls/sys_enter_" #name,
#define EXIT(name) "syscalls/sys_exit_" #name,

static const char *const calls[] = { VARIETY_NUMERIC_CALLS(ENTER) VARIETY_NUMERIC_CALLS(EXIT)
	                                     VARIETY_NAMED_CALLS(ENTER) };
static const char *const tracepoints[] = {
	"task/task_rename",   "sched/sched_process_exec", "signal/signal_generate",   "kmem/kmalloc",
	"sched/sched_switch", "raw_syscalls/sys_exit",    "sched/sched_process_fork", "task/task_newtask",
	"sched/sched_waking", "rcu/rcu_utilization",      "ipi/ipi_send_cpumask"
};

struct author {
	GRand *random;
	GPtrArray *fields; /* each a line of the format file, split by the regular expression below */
	GString *out;
	bool has_cpus, has_functions, takes_wide_numbers;
};

static void write_glob(struct author *author, const char *word)
{
	static const char *const wild[] = { "*", "?", "[a-b]", "[!a]", "[]a]", "[a", "\\a", "**" };

	g_string_append(author->out, draw(author->random, 0, 7) ? "" : "!");
	g_string_append(author->out, draw(author->random, 0, 2) ? "" : "*");
	for (const char *at = word + draw(author->random, 0, 1); *at; at++) {
		if (draw(author->random, 0, (int64_t)strlen(word) + 1))
			g_string_append_c(author->out, *at);
		else
			g_string_append(author->out, PICK(wild));
	}
	g_string_append(author->out, draw(author->random, 0, 2) ? "" : "*");
}

static void write_text_test(struct author *author, const char *name, bool pointer)
{
	static const char *const comparisons[] = { "==", "!=", "~", "~", "~" };
	static const char *const others[] = { "/proc/self//exe",     "exe", "variety", "", "End",
		                              "Start context switch" };
	const char *comparison = PICK(comparisons),
		   *word = draw(author->random, 0, 3) ? PICK(variety_words) : PICK(others);

	g_string_append_printf(author->out, "%s%s %s \"", name,
	                       pointer && draw(author->random, 0, 5) ? ".ustring" : "", comparison);
	if (*comparison == '~' && *word)
		write_glob(author, word);
	else
		g_string_append(author->out, word);
	g_string_append_c(author->out, '"');
}

static void write_number_test(struct author *author, const char *name, bool is_signed, int size)
{
	static const char *const comparisons[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	static const long small[] = { 0, 1, 2, -9, -22, -3, 23, 28, 64, 120, 256, 65536 };
	long value = draw(author->random, 0, 1) ? PICK(variety_numbers) : PICK(small);
	int64_t base = draw(author->random, 0, 2);

	if (!author->takes_wide_numbers && size < 8) {
		int spare = 64 - 8 * size;

		value = is_signed ? value << spare >> spare : (long)((unsigned long)value << spare >> spare);
	}
	g_string_append_printf(author->out, "%s%s%s", name, PICK(comparisons),
	                       value < 0 && is_signed ? " -" : " ");
	value = value < 0 && is_signed ? -value : value;
	g_string_append_printf(author->out,
	                       base == 0                                     ? "%#lx"
	                       : base == 1 && value >= 0 && value < 1L << 60 ? "%#lo"
	                                                                     : "%lu",
	                       value);
}

static void write_test(struct author *author)
{
	static const char *const set_tests[] = { "&", "==", "!=" }, *const sets[] = {
		"0", "1", "0-1", "1-N", "all", "0-N:1/2"
	};
	static const char *const functions[] = { "load_elf_binary", "load_elf_phdrs" };
	char **field = author->fields->pdata[draw(author->random, 0, author->fields->len - 1)];
	const char *type = field[1], *name = field[2];
	bool pointer = g_str_has_suffix(type, "char *") && !strstr(type, "unsigned"),
	     mask = strstr(type, "cpumask");
	int64_t kind = draw(author->random, 0, 11);

	if (kind == 0)
		write_text_test(author, "COMM", false);
	else if (kind == 1)
		g_string_append_printf(author->out, "CPU %s %d", PICK(set_tests),
		                       (int)draw(author->random, 0, 2));
	else if (kind == 2 && author->has_cpus)
		g_string_append_printf(author->out, "CPU %s CPUS{%s}", PICK(set_tests), PICK(sets));
	else if (pointer || (strstr(type, "char") && (*field[3] || strstr(type, "__data_loc"))))
		write_text_test(author, name, pointer);
	else if (author->has_cpus && (mask || (kind == 3 && *field[4] == '4')))
		g_string_append_printf(author->out, "%s %s CPUS{%s}", name, PICK(set_tests), PICK(sets));
	else if (author->has_functions && strcmp(name, "call_site") == 0)
		g_string_append_printf(author->out, "%s.function %s %s ", name,
		                       kind % 2 ? "==" : "!=", functions[kind % 3 == 0]);
	else
		write_number_test(author, name, *field[5] == '1', (int)g_ascii_strtoll(field[4], NULL, 10));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_expression(struct author *author, int depth)
{
	for (int64_t terms = depth ? draw(author->random, 1, 3) : 1; terms > 0; terms--) {
		bool nested = depth && draw(author->random, 0, 3) == 0;

		g_string_append(author->out, draw(author->random, 0, 4) ? "" : "!");
		g_string_append(author->out, nested ? "(" : "");
		if (nested)
			write_expression(author, depth - 1);
		else
			write_test(author);
		g_string_append(author->out, nested ? ")" : "");
		g_string_append(author->out, terms == 1 ? "" : draw(author->random, 0, 1) ? " && " : "||");
	}
}

/* Returns how many events it added: none if the kernel lacks this one. */
static int add_event(struct author *author, GString *flags, const char *event)
{
	g_autoptr(GRegex) line = g_regex_new(
		"field:(.*) ((?!common_|__\\w+_val|__syscall)\\w+)(\\[.*\\]|);.*size:(\\d+);.signed:(\\d)", 0,
		0, NULL);
	g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_autofree char *path = g_strdup_printf("%s/events/%s/format", g_getenv("T"), event);
	g_autoptr(GString) out = g_string_new("");
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *format = NULL;

	if (!g_file_get_contents(path, &format, NULL, NULL))
		return 0;
	for (g_regex_match(line, format, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL))
		g_ptr_array_add(fields, g_match_info_fetch_all(match));
	author->fields = fields;
	author->out = out;
	write_expression(author, (int)draw(author->random, 0, 3));
	g_string_append_printf(flags, "-e %s -f '%s' ", event, out->str);
	return 1;
}

static bool kernel_takes(const char *filter)
{
	return shell("mkdir $I; echo '%s' >$I/events/kmem/kmalloc/filter; status=$?; rmdir $I; exit $status",
	             filter)
	               ->status == 0;
}

/* Returns how many filters let some firings through and not all. */
static int64_t expect_agreement(const json_t *report)
{
	int64_t telling = 0;
	json_t *event;
	size_t i;

	json_array_foreach (member(report, "manifest.events"), i, event) {
		const char *name = text(event, "name");

		/*
		 * A firing that the kernel kept from the predicate is uncertain, and surplus if it was
		 * recorded.
		 */
		expect(!ledger(report, name, "missing") &&
		               ledger(report, name, "surplus") <= ledger(report, name, "uncertain"),
		       "%s: %s: %" PRId64 " missing, %" PRId64 " surplus", name, text(event, "filter"),
		       ledger(report, name, "missing"), ledger(report, name, "surplus"));
		/* Only what the kernel itself leaves to chance may stay open. */
		expect(!ledger(report, name, "uncertain") || !g_str_has_prefix(name, "syscalls:") ||
		               (json_is_true(member(report, "manifest.dialect.class_takes_nul")) &&
		                strstr(text(event, "filter"), "[!")) ||
		               (json_is_true(member(report, "manifest.dialect.stale_strings")) &&
		                strstr(text(event, "format"), "char * ")),
		       "%s: %s", name, text(event, "filter"));
		telling += ledger(report, name, "excluded") && ledger(report, name, "retained");
	}
	return telling;
}

TEST(random_filters_agree_with_the_kernel)
{
	struct author author = {
		.takes_wide_numbers = kernel_takes("node == 0x15000000f"),
		.has_cpus = kernel_takes("CPU & CPUS{0}"),
		.has_functions = kernel_takes(
			"call_site.function == load_elf_binary || call_site.function == load_elf_phdrs")
	};
	int64_t wanted = setting("EXPRESSIONS", in_guest() ? 300 : 2000), tried = 0, telling = 0,
		uncertain = 0, fired = 0;

	for (int64_t seed = setting("SEED", 1); tried < wanted; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GString) flags = g_string_new("");

		author.random = random;
		for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
			tried += add_event(&author, flags, calls[i]);
		for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++)
			tried += add_event(&author, flags, tracepoints[i]);

		json_t *report = record("-F -c %s -- variety %" PRId64 " 25", flags->str, seed);

		telling += expect_agreement(report);
		expect(!find_finding(report, "filter-mismatch"), "%s",
		       text(find_finding(report, "filter-mismatch"), "message"));
		uncertain += ledger(report, "*", "uncertain");
		fired += ledger(report, "*", "fired");
		forget_outcomes();
	}
	printf("%" PRId64 " filters agree, %" PRId64 " of which split their event; %" PRId64 " of %" PRId64
	       " firings uncertain\n",
	       tried, telling, uncertain, fired);
	expect(telling > tried / 6, "the filters hardly test anything");
	expect(uncertain < fired / 10, "the predicate is skipped too often");
}
