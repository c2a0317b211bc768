/* The page of --html, in a browser. */
#include "live/harness.h"

#define NOBODY "65534"

/* Returns the document once its script has run. */
static char *browse(const char *page, const char *flags)
{
	struct outcome *outcome =
		shell("chmod a+r %s; profile=$(mktemp -d $PWD/profile.XXXXXX) && chown " NOBODY
	              " $profile && HOME=$profile TMPDIR=/tmp as-user " NOBODY
	              " chromium --headless --disable-gpu --disable-quic --no-first-run "
	              "--disable-background-networking --disable-component-update "
	              "--disable-sync --user-data-dir=$profile --window-size=1000,800 "
	              "--enable-logging=stderr %s --dump-dom file://$PWD/%s",
	              page, flags, page);

	skip_unless(*outcome->out || !strstr(outcome->err, "sandbox"),
	            "Chromium cannot set up its sandbox here");
	expect(strstr(outcome->out, "</html>") && !strstr(outcome->err, ":CONSOLE"), "%s", outcome->err);
	return outcome->out;
}

static void expect_in(const char *document, const char *words)
{
	expect(strstr(document, words), "the page lacks %s: %.3000s", words, strstr(document, "<main>"));
}

TEST(the_page_draws_zooms_and_keeps_text_as_text)
{
	/* Runs after the page's own script, and leaves what it sees in the title. */
	static const char driver[] =
		"<script type=module>const seen = [], canvas = document.getElementById('timeline');"
		"const note = (id) => seen.push(document.getElementById(id).value.replace(/\\. A full.*/, "
		"''));"
		"const point = (type, share, y) => { const box = canvas.getBoundingClientRect(); "
		"canvas.dispatchEvent(new PointerEvent(type,"
		" { clientX: box.left + 62 + share * (box.width - 72), clientY: box.top + y })); };"
		"const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;"
		"seen.push(new Set(new Uint32Array(pixels.buffer)).size > 5 ? 'drawn' : 'blank', "
		"getComputedStyle(document.body).backgroundColor);"
		"point('pointermove', 0.375, 40); "
		"seen.push(document.getElementById('pointed').value.replace(/.*; /, ''));"
		"document.getElementById('zoom-in').click(); note('shown');"
		"dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight' })); note('shown');"
		"document.getElementById('zoom-all').click(); point('pointerdown', 0.25, 40); "
		"point('pointermove', 0.75, 40); point('pointerup', 0.75, 40);"
		"seen.push(/^Showing 1(1.9|2.0).* to "
		"1(5.9|6.0)/.test(document.getElementById('shown').value));"
		"document.getElementById('next-gap').click(); note('shown');"
		"document.title = seen.join('|');</script>";

	skip_unless(shell("command -v chromium")->status == 0, "Chromium is not installed");
	g_file_set_contents("trace",
	                    "       </script>-7 [000] 10.000000: go: id=<script>document.write(1)</script>\n"
	                    "       </script>-7 [000] 12.000000: <b>bold</b>: x\n"
	                    "CPU:0 [LOST 5 EVENTS]\n"
	                    "       </script>-7 [000] 14.000000: done: id=2\n"
	                    "       </script>-7 [000] 18.000000: done: id=3\n",
	                    -1, NULL);
	g_file_set_contents("driver", driver, -1, NULL);
	must("chmod a+rx . ..; tracewitness explain trace --pair go done --key id --html explain.html");

	char *document = browse("explain.html", "");

	expect_in(document, "<td>&lt;/script&gt;</td>");
	expect_in(document, "id=&lt;script&gt;document.write(1)&lt;/script&gt;");
	expect_in(document, "Showing 10.000000 to 18.000000.");
	expect_in(document, "default-src 'none'");

	/* The page's policy would stop the driver. */
	must("tracewitness check trace --html check.html; test $? = 1 && grep -v Content-Security-Policy "
	     "check.html | cat - driver >driven.html");
	document = browse("driven.html", "--force-dark-mode");
	expect_in(document, "<strong>LOSSY</strong>");
	expect_in(document, "<td>&lt;b&gt;bold&lt;/b&gt;</td>");
	expect(strstr(document, "<title>drawn|rgb(20, 24, 29)|lossy from 12.000000 to 14.000000: 5 "
	                        "records|Showing 12.000000 to 16.000000|"
	                        "Showing 13.000000 to 17.000000|true|Showing 10.000000 to 16.000000</title>"),
	       "%.400s", strstr(document, "<title>"));
	assert_string_equal(must("grep -cE '(src|href)=|url\\(|@import' check.html; true"), "0");
}
