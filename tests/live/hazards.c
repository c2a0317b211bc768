/* What could make the witness and the ring disagree although nothing is lost. */
#include "live/harness.h"

#include <unistd.h>

TEST(compat_system_calls_are_counted_as_ftrace_records_them)
{
	skip_unless(shell("load -k compat 1")->status == 0, "this kernel runs no 32-bit system calls");

	/* Their number, 147, is sched_get_priority_min among the 64-bit calls, or on arm64 setresuid. */
	json_t *report = record("-e syscalls -e raw_syscalls -- load -k compat 500");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "syscalls:*priority_min", "fired") +
	                     ledger(report, "syscalls:*setresuid", "fired"),
	             0);
	expect_equal(trace_cmd_count(" sys_enter: +NR 147 "), 500);
}

TEST(interrupts_that_nest_in_the_witness_are_counted)
{
	/*
	 * RCU frees each closed pipe's files in a softirq, now and then while the task is in the same
	 * program.
	 */
	json_t *report = NULL;

	for (int try = 0; try < (in_guest() ? 4 : 20) && !(report && find_finding(report, "witness-missed"));
	     try++) {
		report =
			record("-e kmem_cache_free -e kfree -e softirq_entry -- load -t %d -k mixed %" PRId64,
		               cpu_count(), scaled(60000));
		expect_nothing_lost(report);
	}
	skip_unless(find_finding(report, "witness-missed"), "no interrupt happened to nest in the witness");
}

TEST(a_pid_namespace_changes_nothing)
{
	json_t *report = judged("unshare -pf --mount-proc tracewitness record --json -o bundle -e $G -e "
	                        "sched_switch -- load 1000");

	expect_verdict(report, "complete");
	expect_equal(trace_cmd_count("^ +load-[0-9]+ .*getsid"), 1000);
	expect(over_cpus(report, "own") > 0, "the recorder does not know its own events");
}

TEST(a_time_namespace_changes_nothing)
{
	skip_unless(access("/proc/self/timens_offsets", F_OK) == 0, "this kernel has no time namespaces");
	full_load();

	json_t *report = judged(
		"time-shifted 86400 tracewitness record --json -o bundle -C boot -e $G --duration 50ms");

	expect_verdict(report, "complete");
	assert_in_range(number(report, "manifest.start.boot_ns"), number(report, "manifest.start.trace"),
	                number(report, "manifest.end.trace"));
}

TEST(a_cpu_going_off_and_on_line)
{
	skip_unless(in_guest(), "only a guest's CPUs are taken off line");
	afterwards("echo 1 >/sys/devices/system/cpu/cpu1/online");

	json_t *report = record("-e $G -e sched_switch -- sh -c 'C=/sys/devices/system/cpu/cpu1/online; load "
	                        "-c 1 300; echo 0 >$C; "
	                        "sleep 0.3; echo 1 >$C; load -c 1 200; echo 0 >$C'");

	expect_verdict(report, "complete");
	expect_equal(ledger_at(report, G, 1, "retained"), 500);
	expect_finding(report, "cpu-hotplug", "cpu1");

	report = record("-e $G -- sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online; load -c 1 200'");
	expect_verdict(report, "complete");
	expect_equal(ledger_at(report, G, 1, "retained"), 200);
}

TEST(a_module_is_witnessed_and_cannot_leave_meanwhile)
{
	skip_unless(in_guest(), "modules are loaded only in a guest");
	afterwards("rmmod 9p; rmmod 9pnet_fd; rmmod 9pnet");
	must("for m in netfs fscache 9pnet 9pnet_fd 9p; do insmod /modules/$m.ko; done; mkdir mnt; grep -q "
	     "^9p /proc/modules");

	/* Each mount sends one request, and gets no answer. */
	json_t *report = record("-e 9p_client_req -- sh -c 'for i in 1 2 3; do mount -t 9p -o "
	                        "trans=fd,rfdno=8,wfdno=9 none mnt "
	                        "8</dev/null 9>/dev/null; done; rmmod 9p 9pnet_fd; ! rmmod 9pnet'");

	expect_verdict(report, "complete");
	expect_equal(ledger(report, "9p:*", "retained"), 3);
	expect_equal(number(report, "manifest.command.exit_status"), 0);
	must("rmmod 9pnet");
}

TEST(a_real_time_task_is_never_preempted_and_never_causes_an_alarm)
{
	skip_unless(in_guest(), "only a guest's CPU is hogged in real time");

	int hog = background("load -c 1 -f 1 -l 60 -k spin forever");
	json_t *report = record("-e $G -- sh -c 'load -c 0 500; cut -d \" \" -f 41 /proc/$PPID/task/*/stat | "
	                        "sort -u >policies'");

	must("kill %d", hog);
	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 500);
	assert_string_equal(must("cat policies"), "0");
}

TEST(isolated_cpus_are_visited_only_at_the_edges)
{
	skip_unless(strcmp(must("cat /sys/devices/system/cpu/isolated"), "1") == 0, "needs isolcpus=1");

	json_t *report = record("-e $G -e sched_switch -- load -c 1 -r 2000 4000");

	expect_verdict(report, "complete");
	expect_equal(trace_cmd_count("^ +tw-drain-[0-9]+ +\\[001\\]"), 0);
	assert_in_range(trace_cmd_count("^ +tw-fence-[0-9]+ +\\[001\\]"), 0, 8);
	expect(trace_cmd_count("^ +tw-fence-[0-9]+ +\\[000\\]") > 8, "no other CPU is patrolled either");
}

TEST(absent_cpus_raise_no_alarm)
{
	skip_unless(shell("cmp /sys/devices/system/cpu/possible /sys/devices/system/cpu/present")->status,
	            "needs -smp 2,maxcpus=8");

	json_t *report = record("-e $G -- load 1000");

	expect_verdict(report, "complete");
	expect_equal(json_array_size(member(report, "findings")), 0);
}

TEST(a_clock_without_vdso_changes_nothing)
{
	skip_unless(shell("grep -qE 'hpet|acpi_pm' /sys/devices/system/clocksource/*/current_clocksource")
	                            ->status == 0,
	            "needs clocksource=hpet");
	full_load();
	expect_verdict(record("-e syscalls --duration 100ms"), "complete");
}

TEST(two_recorders_leave_each_other_alone)
{
	json_t *outer = record("-e $G -e sched_switch -- sh -c 'load 100; tracewitness record -o inner "
	                       "--mode discard -b 8 -e $G -- load 5000; load 100'");

	expect_verdict(outer, "complete");
	expect_equal(ledger(outer, G, "retained"), 5200);
	expect_equal(ledger(judged("tracewitness check --json inner"), G, "fired"), 5000);
}

TEST(trace_cmd_and_perf_are_left_alone)
{
	afterwards("rmdir $I-peer");
	must("mkdir $I-peer && echo 1 >$I-peer/events/syscalls/sys_enter_getsid/enable");

	json_t *report = record("-e $G -- perf-count $(cat $T/events/raw_syscalls/sys_enter/id) 'load 3000'");

	expect_verdict(report, "complete");
	expect_equal(number(report, "retained"), 3000);
	assert_in_range(g_ascii_strtoll(must("cat count"), NULL, 10), 3000, 3500);
	must("trace-cmd extract -B $B-peer -o bundle/trace.dat >/dev/null");
	expect_equal(trace_cmd_count("getsid"), 3000);
}
