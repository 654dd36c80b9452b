/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * file_kind.c - the table of the files that people bring.
 */
#include "input/file_kind.h"

#include <glib.h>

#include "input/blktrace/blktrace_file.h"
#include "input/capture/frame.h"
#include "input/graph_sniff.h"

#define BLKTRACE_BYTES 4096U

#define SPACE "\\s*+"
#define LATER "(?s:.*?)"
#define OBJECT "\\A" SPACE "\\{" SPACE
#define KEY(name) "\"" name "\"" SPACE ":" SPACE

/* With its keys sorted, a summary has its schema near the end. */
#define SUMMARY OBJECT "(" KEY("attribution") "|" LATER KEY("schema") "\"iotrace-summary/)"
#define PERFETTO OBJECT KEY("displayTimeUnit") "\"ns\""
#define PROFILE OBJECT LATER KEY("(traceEvents|deviceProperties)")
#define EVENT_LIST "\\A" SPACE "\\[" SPACE "\\{" LATER KEY("ph")
#define HAS_NODES "(?=" LATER KEY("nodes") "\\[)"
#define EXECUTION_TRACE OBJECT HAS_NODES LATER "(" KEY("schema") "\"\\d|\\[pytorch\\|profiler)"

/* A byte order mark or a mail's quote marks; then device, CPU, sequence number and time. */
#define BLKPARSE_LINE "^(\\xef\\xbb\\xbf)?[ \\t>]*+\\d++,\\d++([ \\t]++-?\\d++){3}\\.\\d{9}[ \\t]"
/* Three lines with an action and its flags among their fields, or what blkparse adds to any format.
 */
#define FIELD(pattern) "(?=(.*?[ \\t,;|])?" pattern "([ \\t,;|\\r]|$))"
#define BLKPARSE_FIELDS                                                                            \
	"(^" FIELD("[QGIDCMA]") FIELD("F?[RW]F?A?S?M?") "(?=.*?\\d).*+\\n(.*+\\n){0,2}?){3}"
#define BLKPARSE_CUSTOM BLKPARSE_FIELDS "|^Input file .*? added|^Events \\(.*?\\): .*? entries"
/* NAME-PID, maybe its process, CPU, maybe flags, and time. */
#define FTRACE_LINE                                                                                \
	"^ *+.{1,16}-\\d++ ++(\\([ \\d-]++\\) ++)?\\[\\d++\\] ++(\\S{4,6} ++)?[\\d.]++: "
/* With latency-format: NAME-PID, CPU and flags in one word, and microseconds. */
#define FTRACE_LATENCY_LINE "^ *+.{1,16}-\\d++ ++\\d\\S{4,8} ++\\d++us.: "
/* Of function_graph: CPU, maybe a duration, and a function. */
#define FTRACE_GRAPH_LINE "^ *+\\d++\\) [^|\\n]*+\\| ++[\\w.]++\\(\\)"
#define FTRACE "^# tracer: \\w|" FTRACE_LINE "|" FTRACE_LATENCY_LINE "|" FTRACE_GRAPH_LINE
/* Name, thread, maybe CPU, and time. */
#define PERF_SCRIPT_LINE "^ *+.{1,16} ++[\\d/-]++ ++(\\[[\\d-]++\\] ++)?\\d++\\.\\d{6,9}: "
/* Time and duration. */
#define PERF_TRACE_LINE "^ *+\\d++\\.\\d{3} \\( *+[\\d.]++ ms\\): "
/* Any of a pid, its name, a time, a call's number and an address, as strace's options put them. */
#define STRACE_PREFIX "^(?:[ \\d:.()+]|\\[[^]\\n]*+\\]|<[^>\\n]*+>)*+"
#define STRACE_CALL "[a-z_]\\w*+\\(.*?(\\) ++= [-\\d?]|<unfinished )"
#define STRACE_LINE STRACE_PREFIX "(" STRACE_CALL "|exited with \\d++ \\+|strace: Process )"
/* The columns can be chosen. */
#define STRACE_HEADING "^(?=.*?\\bsyscall\\b)(?=.*?\\b(calls|seconds)\\b).*+\\n-{5}"

#define RECORD "record the workload with stap-iotrace record"
#define RECORD_OR_BLKTRACE RECORD ", or with blktrace"
#define UNPACK "unpack it and give the directory, or a file in it"
#define CONVERT "give it to report, or to convert for a graph and a summary"
#define NEED_CAPTURE "report and convert need the capture that it was made from"
#define REMAKE "make it again with a current Chakra"

static bool is_blktrace(const uint8_t *start, size_t size)
{
	return blk_file_sniff(start, MIN(size, BLKTRACE_BYTES));
}

static const struct kind {
	const char *what, *advice;
	const char *pattern; /* over bytes, in which ^ is the start of any line; or else: */
	bool (*test)(const uint8_t *start, size_t size);
	bool wraps;
} kinds[KIND_UNKNOWN] = {
	[KIND_TAR] = { "a tar archive", UNPACK, .pattern = "(?s)\\A.{257}ustar(  )?\\x00",
		       .wraps = true },
	[KIND_ZIP] = { "a zip archive", UNPACK, .pattern = "\\APK\\x03\\x04", .wraps = true },
	[KIND_XZ] = { "compressed with xz", "only gzip and zstd are read, so use xzcat",
		      .pattern = "\\A\\xfd7zXZ", .wraps = true },
	[KIND_BZIP2] = { "compressed with bzip2", "only gzip and zstd are read, so use bzcat",
			 .pattern = "\\ABZh", .wraps = true },
	[KIND_LZ4] = { "compressed with lz4", "only gzip and zstd are read, so use lz4cat",
		       .pattern = "\\A\\x04\"M\\x18", .wraps = true },
	[KIND_PACKED_TWICE] = { "compressed twice", "unpack it once",
				.pattern = "\\A(\\x1f\\x8b\\x08|\\(\\xb5/\\xfd)", .wraps = true },
	[KIND_PERF_DATA] = { "perf's data", RECORD_OR_BLKTRACE,
			     .pattern = "\\A(PERFILE2|2ELIFREP)" },
	[KIND_TRACE_CMD] = { "trace-cmd's data", RECORD_OR_BLKTRACE,
			     .pattern = "\\A\\x17\\x08Dtracing" },
	[KIND_CAPTURE] = { "a capture", CONVERT, .test = frame_starts_in },
	[KIND_BLKTRACE] = { "a blktrace file", CONVERT, .test = is_blktrace },
	[KIND_SUMMARY] = { "a summary", "merge reads summaries, and " NEED_CAPTURE,
			   .pattern = SUMMARY },
	[KIND_PERFETTO] = { "an export for Perfetto", "open it there, as " NEED_CAPTURE,
			    .pattern = PERFETTO },
	[KIND_PROFILE] = { "a PyTorch profile",
			   "give it with --kineto, beside a capture of the same run",
			   .pattern = PROFILE "|" EVENT_LIST },
	[KIND_EXECUTION_TRACE] = { "PyTorch's JSON execution trace",
				   "chakra_trace_link and chakra_converter make a graph of it, and "
				   "--kineto takes the profile that export_chrome_trace writes",
				   .pattern = EXECUTION_TRACE },
	[KIND_BARE_GRAPH] = { "a Chakra graph that starts with a node, as in early 2023",
			      "every reader now expects the metadata first, so " REMAKE,
			      .test = graph_sniff_bare },
	[KIND_OLD_GRAPH] = { "a Chakra graph of the 2023 schema",
			     "its fields have other numbers now, so " REMAKE,
			     .test = graph_sniff_old },
	[KIND_GRAPH] = { "a Chakra graph", "check and dump read graphs, and " NEED_CAPTURE,
			 .test = graph_sniff },
	[KIND_IOLOG] = { "an iolog", "fio replays it with --read_iolog",
			 .pattern = "\\Afio version \\d+ iolog" },
	[KIND_BLKPARSE] = { "blkparse's text",
			    "report and convert read it if it is given by its own name",
			    .pattern = BLKPARSE_LINE },
	[KIND_FTRACE] = { "ftrace's text", RECORD_OR_BLKTRACE, .pattern = FTRACE },
	[KIND_PERF_TEXT] = { "the text of perf script or perf trace", RECORD_OR_BLKTRACE,
			     .pattern =
				     "^# captured on *+:|" PERF_SCRIPT_LINE "|" PERF_TRACE_LINE },
	[KIND_STRACE] = { "strace's text", "it has no page or block events, so " RECORD,
			  .pattern = STRACE_LINE },
	[KIND_STRACE_COUNTS] = { "the counts of strace -c", RECORD, .pattern = STRACE_HEADING },
	[KIND_BLKPARSE_CUSTOM] = { "blkparse's text in a custom format (-f) or without events",
				   "give its default text, or blktrace's binary files",
				   .pattern = BLKPARSE_CUSTOM },
};

static bool may_be(enum file_kind kind, const uint8_t *start, size_t size)
{
	size = MIN(size, FILE_KIND_BYTES);
	if (!size)
		return false;
	if (kinds[kind].test)
		return kinds[kind].test(start, size);

	g_autoptr(GRegex) regex =
		g_regex_new(kinds[kind].pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);

	return g_regex_match_full(regex, (const char *)start, (gssize)size, 0, 0, NULL, NULL);
}

static enum file_kind identify(const uint8_t *start, size_t size)
{
	enum file_kind kind = 0;

	while (kind < KIND_UNKNOWN && !may_be(kind, start, size))
		kind++;
	return kind;
}

/* Of a live capture, the first frame may be all that there is for a while. */
static bool shows_events(const struct stream *s)
{
	return (s->live || stream_left(s) >= BLKTRACE_BYTES) &&
	       (may_be(KIND_CAPTURE, s->at, stream_left(s)) ||
		may_be(KIND_BLKTRACE, s->at, stream_left(s)));
}

int file_kind_read(struct stream *s, enum file_kind *kind, struct error *err)
{
	while (!s->ended && stream_left(s) < FILE_KIND_BYTES && !shows_events(s))
		if (stream_need(s, s->live ? stream_left(s) + 1 : stream_left(s) + BLKTRACE_BYTES,
				WAIT_FOREVER, err) < 0)
			return -1;
	*kind = identify(s->at, stream_left(s));
	return 0;
}

bool file_kind_wraps(enum file_kind kind)
{
	return kind != KIND_UNKNOWN && kinds[kind].wraps;
}

int file_kind_refuse(const char *name, enum file_kind kind, enum file_kind wanted,
		     struct error *err)
{
	const struct kind *k = &kinds[kind];
	bool is_variant =
		wanted == KIND_GRAPH && (kind == KIND_BARE_GRAPH || kind == KIND_OLD_GRAPH);

	if (k->wraps || is_variant)
		return error_set(err, "%s: %s; %s", name, k->what, k->advice);
	return error_set(err, "%s: %s, not %s; %s", name, k->what, kinds[wanted].what, k->advice);
}

int file_kind_expect(struct document *d, enum file_kind wanted, struct error *err)
{
	const struct window *w = document_window(d);

	if (document_peek(d, FILE_KIND_BYTES, err) < 0)
		return -1;

	size_t size = w->end - w->at;
	enum file_kind kind = may_be(wanted, w->at, size) ? wanted : identify(w->at, size);

	if (kind == wanted || kind == KIND_UNKNOWN)
		return 0;
	return file_kind_refuse(document_name(d), kind, wanted, err);
}
