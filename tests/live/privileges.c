/* What docs/install.md says of capabilities in place of root. */
#include <stdlib.h>

#include "live/harness.h"

#define PARANOIA "/proc/sys/kernel/perf_event_paranoid"
#define TRACING "bpf,perfmon,sys_nice,syslog$ADMIN"
#define ENOUGH "with-capabilities " TRACING ",dac_override "
#define READING "with-capabilities " TRACING ",dac_read_search "

static bool libbpf_wants_sys_admin(void)
{
	return shell("tracewitness --version | grep -x 'libbpf 1.[012]' && ! grep -w bpf_preempt_disable "
	             "/proc/kallsyms")
	               ->status == 0;
}

/* The checkout may be closed to nobody. $ADMIN adds CAP_SYS_ADMIN where the manual says that it is needed. */
static void open_to_nobody(void)
{
	must("cp $(which tracewitness) $(which load) . && chmod 777 .");
	if (in_guest()) {
		afterwards("cat paranoia >" PARANOIA);
		must("cat " PARANOIA " >paranoia && echo 2 >" PARANOIA);
	}
	setenv("ADMIN",
	       libbpf_wants_sys_admin() || shell("test $(cat " PARANOIA ") -gt 2")->status == 0 ? ",sys_admin"
	                                                                                        : "",
	       true);
}

static void expect_whole_capture(const char *prefix)
{
	json_t *report = judged("rm -rf bundle; %s ./tracewitness record --json -B $B -o bundle -F -e $G -f "
	                        "'pid == 1' -- ./load -a 4 1000",
	                        prefix);

	expect_verdict(report, "complete");
	expect_equal(ledger(report, G, "retained"), 250);
	expect_equal(trace_cmd_count("sys_enter_getsid"), 250);
	assert_string_equal(must("stat -c %%u bundle"), "65534");
}

TEST(capabilities_suffice_to_record)
{
	open_to_nobody();
	expect_whole_capture(ENOUGH);

	json_t *doctor = shell(ENOUGH "./tracewitness doctor --json")->report;

	assert_string_equal(text(doctor, "features.1.detail"), "enough to record");
	assert_string_equal(must(ENOUGH "./tracewitness doctor | grep -c no-privileges || true"), "0");
}

TEST(capabilities_suffice_to_try_filters_and_to_measure)
{
	open_to_nobody();
	must(ENOUGH "./tracewitness filters -e $G -f 'pid == 77' -- ./load -a 100 1000 | grep -w 10");
	must(ENOUGH
	     "./tracewitness overhead -B $B -F -e $G -- ./load 20000 | grep '^ftrace took .* for 1 event'");

	struct outcome *qualify = shell(ENOUGH "./tracewitness qualify --json -B $B -e $G --step 20ms");

	expect(qualify->status != 2 && qualify->report, "%s", qualify->err);
}

TEST(capabilities_to_read_suffice_to_watch)
{
	open_to_nobody();
	afterwards("rmdir $I");
	must("mkdir $I && cd $I/events/syscalls/sys_enter_getsid && echo 'pid == 77' >filter && echo 1 "
	     ">enable");

	json_t *report = judged(READING "./tracewitness watch --json -B $B -o bundle -- ./load -a 100 1000");

	expect_equal(number(report, "missing"), 0);
	expect_equal(number(report, "retained"), 10);
	must(READING "./tracewitness filters -B $B | grep 'pid == 77'");
}

TEST(capabilities_that_are_lacking_are_named)
{
	static const char *const cases[][2] = {
		{ "bpf,dac_override", "CAP_PERFMON" },
		{ "perfmon,dac_override", "CAP_BPF" },
		{ TRACING, "CAP_DAC_OVERRIDE" },
		{ TRACING ",dac_override", "CAP_SETUID" },
	};

	open_to_nobody();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_refusal(
			shell("with-capabilities %s ./tracewitness record -B $B --user root -e $G -- true",
		              cases[i][0]),
			cases[i][1]);

	struct outcome *doctor = shell("with-capabilities bpf,perfmon ./tracewitness doctor --json");

	expect_equal(doctor->status, 0);
	expect_finding(doctor->report, "no-privileges", "CAP_DAC_OVERRIDE");
	expect_finding(doctor->report, "no-privileges", "CAP_SYS_NICE");
	expect_finding(doctor->report, "no-privileges", "CAP_SYSLOG");
	expect_finding(shell(READING "./tracewitness doctor --json")->report, "no-privileges",
	               "CAP_DAC_OVERRIDE");
}

TEST(capabilities_too_few_for_proof_raise_no_false_alarm)
{
	open_to_nobody();

	json_t *report =
		judged("with-capabilities bpf,perfmon,dac_override$ADMIN ./tracewitness record --json -B "
	               "$B -o bundle -F -e $G -- ./load 1000");

	assert_string_not_equal(text(report, "verdict"), "lossy");
	expect_equal(ledger(report, G, "retained"), 1000);
}

TEST(capabilities_do_not_pass_to_another_user)
{
	open_to_nobody();
	must("with-capabilities " TRACING
	     ",dac_override,setuid,setgid ./tracewitness record -B $B --user nobody -e $G -- grep ^Cap "
	     "/proc/self/status | grep -E 'CapEff:\\s0{16}'");
}

TEST(capabilities_need_not_cover_a_tracefs_that_is_the_users)
{
	skip_unless(in_guest(), "tracefs has one owner for the whole machine");
	open_to_nobody();
	afterwards("mount -o remount,uid=0 $T; chown -R 0 $T");
	must("mount -o remount,uid=65534 $T && chown -R 65534 $T");
	expect_whole_capture("with-capabilities " TRACING);
}

TEST(capabilities_fall_short_on_old_kernels_with_an_old_libbpf)
{
	skip_unless(libbpf_wants_sys_admin(), "the kernel or libbpf is new enough");
	open_to_nobody();
	setenv("ADMIN", "", true);
	expect_refusal(shell(ENOUGH "./tracewitness record -B $B -e $G -- true"), "CAP_SYS_ADMIN");
	expect_finding(shell(ENOUGH "./tracewitness doctor --json")->report, "no-privileges", "libbpf 1.3");
	must("TRACEWITNESS_DEBUG=1 " ENOUGH
	     "./tracewitness record -B $B -e $G -- true 2>&1 | grep 'failed to iterate BTF objects'");
}

TEST(capabilities_fall_short_where_perf_is_closed)
{
	skip_unless(in_guest() && !libbpf_wants_sys_admin(),
	            "it changes a setting of the machine, and needs Linux 6.10");
	open_to_nobody();
	must("echo 3 >" PARANOIA);
	expect_finding(shell(ENOUGH "./tracewitness doctor --json")->report, "no-privileges",
	               "perf_event_paranoid");
	expect_whole_capture("with-capabilities " TRACING ",dac_override,sys_admin");
}
