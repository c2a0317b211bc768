/* Bad input is refused with its cause, and changes nothing. */
#include "live/harness.h"

TEST(bad_input_is_refused_before_anything_changes)
{
	static const char *const cases[][2] = {
		{ "-e sched_swich", "sched:sched_switch" },
		{ "-e shed", "did you mean sched" },
		{ "", "-e sched" },
		{ "-e sched -v -e sched", "no event" },
		{ "-e sched -b 12x", "whole number" },
		{ "-e sched -b 0", "whole number" },
		{ "-e sched -b 16000000", "smaller" },
		{ "-e sched --duration 5parsecs", "500ms" },
		{ "-e sched --mode ring", "overwrite" },
		{ "-e sched -C monotonic", "mono" },
		{ "-e sched -O stacktrac", "stacktrace" },
		{ "-e sched -O norecord-cmd", "disturb" },
		{ "-e sched -M zz", "hexadecimal" },
		{ "-e sched -M 0", "no CPU" },
		{ "-e sched -B ../x", "letters" },
		{ "-e sched --user no-such-user -- true", "no user" },
		{ "-e sched -- no-such-command", "not found" },
		{ "-e sched -- ./unrunnable", "cannot start" },
		{ "-e sched -o full -- true", "not empty" },
		{ "-e sched -o absent/bundle -- true", "absent" },
		{ "-e sched --frobnicate", "frobnicate" },
	};

	must("mkdir full; touch full/keep; echo '#!/no/such/shell' >unrunnable; chmod +x unrunnable");
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		expect_refusal(shell("tracewitness record -B $B %s", cases[i][0]), cases[i][1]);
		assert_string_equal(must("test ! -e $I && find . | sort | xargs"),
		                    ". ./full ./full/keep ./unrunnable");
	}
	expect_refusal(shell("tracewitness recrod"), "tracewitness record");
	must("tracewitness help record | grep '^Usage: tracewitness record'");
	expect_refusal(shell("tracewitness check full"), "no evidence.json");
	expect_refusal(shell("tracewitness check full --from soon"), "seconds");
}

TEST(an_instance_that_exists_is_refused_and_untouched)
{
	afterwards("rmdir $I");
	must("mkdir $I && echo precious >$I/trace_marker");
	expect_refusal(shell("tracewitness record -B $B -o bundle -e $G -- true"), "already exists");
	must("grep -q precious $I/trace && test ! -e bundle && test $(cat $I/tracing_on) = 1");
}

TEST(missing_root_or_btf_is_named)
{
	must("cp $(which tracewitness) .");
	expect_refusal(shell("as-user 65534 ./tracewitness record -e sched -- true"), "sudo");
	expect_refusal(shell("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; tracewitness record -e "
	                     "sched -- true'"),
	               "CONFIG_DEBUG_INFO_BTF");

	must("tracewitness doctor | grep 'syscalls:' | grep -q present");

	struct outcome *doctor =
		shell("unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; tracewitness doctor --json'");

	expect_equal(doctor->status, 1);
	expect_finding(doctor->report, "feature-missing", "CONFIG_DEBUG_INFO_BTF");
}

TEST(doctor_tells_unknown_from_absent)
{
	struct outcome *root = shell("tracewitness doctor");
	struct outcome *user = shell("cp $(which tracewitness) .; as-user 65534 ./tracewitness doctor");

	expect(root->status == 0 && strstr(root->out, "ok  BPF") && strstr(root->out, " mono "), "%s",
	       root->out);
	expect(user->status == 0 && strstr(user->out, "?   BPF") && strstr(user->out, "sudo"), "%s",
	       user->out);
}
