#include "filter/probe.h"

#include <string.h>

/* The words of struct pt_regs, in order. */
#if defined(__x86_64__)
static const char *const registers[] = { "r15", "r14",     "r13", "r12", "bp",    "bx", "r11",
	                                 "r10", "r9",      "r8",  "ax",  "cx",    "dx", "si",
	                                 "di",  "orig_ax", "ip",  "cs",  "flags", "sp", "ss" };
static const char *const argument_registers[] = { "di", "si", "dx", "cx", "r8", "r9" };
#define RETURN_REGISTER "ax"
#else
static const char *const registers[] = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",    "x7",  "x8",
	                                 "x9",  "x10", "x11", "x12", "x13", "x14", "x15",   "x16", "x17",
	                                 "x18", "x19", "x20", "x21", "x22", "x23", "x24",   "x25", "x26",
	                                 "x27", "x28", "x29", "lr",  "sp",  "pc",  "pstate" };
static const char *const argument_registers[] = { "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7" };
#define RETURN_REGISTER "x0"
#endif

struct probe_site probe_site(const char *definition)
{
	g_auto(GStrv) words = g_strsplit(definition, " ", 3);
	struct probe_site site = { .on_return = *definition == 'r' };
	char *offset;

	if ((*definition != 'p' && *definition != 'r') || g_strv_length(words) < 2)
		return site;
	offset = g_strrstr(words[1], ":0x");
	site.kind = offset && strchr(words[1], '/') ? PROBE_USER : PROBE_KERNEL;
	if (site.kind == PROBE_USER) {
		site.path = definition + strlen(words[0]) + 1;
		site.path_size = offset - words[1];
		site.offset = g_ascii_strtoull(offset + 1, &offset, 16);
		site.semaphore = *offset == '(' ? g_ascii_strtoull(offset + 1, NULL, 16) : 0;
	}
	return site;
}

static struct origin in_register(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
		if (strcmp(name, registers[i]) == 0)
			return (struct origin){ true, FROM_RECORD, i * 8 };
	return (struct origin){ false };
}

static bool add_hop(struct origin *origin, int64_t offset, bool user)
{
	if (origin->hop_count == MOST_HOPS || offset != (int32_t)offset)
		return false;
	origin->user_hops |= user << origin->hop_count;
	origin->hops[origin->hop_count++] = (int32_t)offset;
	return true;
}

static struct origin base_origin(const char *text, struct probe_site site)
{
	struct origin origin = { false };
	guint64 number;

	if (*text == '%')
		return in_register(text + 1);
	if (strcmp(text, "$retval") == 0)
		return in_register(RETURN_REGISTER);
	if (strcmp(text, "$stack") == 0)
		return in_register("sp");
	if (g_ascii_strcasecmp(text, "$comm") == 0)
		return (struct origin){ true, FROM_COMM };
	/* On return the kernel has saved the arguments where BPF does not see them. */
	if (g_str_has_prefix(text, "$arg") && !site.on_return &&
	    g_ascii_string_to_unsigned(text + 4, 10, 1, G_N_ELEMENTS(argument_registers), &number, NULL))
		return in_register(argument_registers[number - 1]);
	if (g_str_has_prefix(text, "$stack") &&
	    g_ascii_string_to_unsigned(text + 6, 10, 0, 512, &number, NULL)) {
		origin = in_register("sp");
		add_hop(&origin, (int64_t)number * 8, site.kind == PROBE_USER);
	} else if (*text == '\\' && (g_ascii_isdigit(text[1]) || text[1] == '-')) {
		origin = (struct origin){ true, FROM_CONSTANT,
			                  .constant = g_ascii_strtoull(text + 1, NULL, 0) };
	}
	return origin;
}

/* +8(-u16(%di)): the innermost is read first. */
static struct origin fetch_origin(char *text, struct probe_site site)
{
	g_auto(GStrv) levels = g_strsplit(g_strdelimit(text, ")", '\0'), "(", 0);
	size_t depth = g_strv_length(levels);
	struct origin origin = depth ? base_origin(levels[depth - 1], site) : (struct origin){ false };

	for (size_t i = depth - 1; origin.known && i-- > 0;) {
		const char *hop = levels[i];
		bool user = *hop && hop[1] == 'u';

		origin.known =
			(*hop == '+' || *hop == '-') &&
			add_hop(&origin, (*hop == '-' ? -1 : 1) * g_ascii_strtoll(hop + 1 + user, NULL, 0),
		                user || site.kind == PROBE_USER);
	}
	return origin;
}

struct origin probe_origin(const char *definition, const char *field)
{
	g_autofree char *label = g_strdup_printf(" %s=", field);
	const char *start = strstr(definition, label);
	g_autofree char *text =
		start ? g_strndup(start + strlen(label), strcspn(start + strlen(label), " ")) : g_strdup("");
	struct probe_site site = probe_site(definition);
	char *type = strchr(text, ':');

	if (type)
		*type++ = '\0';

	struct origin origin = fetch_origin(text, site);
	bool string = type && (strcmp(type, "string") == 0 || strcmp(type, "ustring") == 0);

	if (type && !string && !g_regex_match_simple("\\A[usx](8|16|32|64)\\z", type, 0, 0))
		origin.known = false;
	origin.user_text =
		string && (*type == 'u' || (origin.hop_count && origin.user_hops >> (origin.hop_count - 1)));
	origin.known &= !string || origin.hop_count || origin.source == FROM_COMM;
	return origin;
}
