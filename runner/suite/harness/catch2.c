// Drives Catch2 2 and 3 programs. Their XML reporter is the one that tells when a test starts. It
// is read line by line, since a test's own output and a crash leave it malformed.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/util/alloc.h"
#include "runner/suite/harness/framework.h"
#include "runner/suite/harness/xml_text.h"
#include "runner/suite/process/capture.h"

#define LOCATION_MARK "\t@"
#define GPUCAP_SKIP_MARK "skip: " // from gpucap.h, which gives a warning where Catch2 has no skip

static void add_option(CommandLine *line, const char *name, const char *value) {
    command_line_add(line, name);
    command_line_add(line, value);
}

// Catch2 refuses an option that is given twice, so here and in ask_to_run the user's own comes
// first.
static void ask_for_list(CommandLine *line, bool again) {
    command_line_add(line, again ? "--list-test-names-only" : "--list-tests");
    add_option(line, again ? "--verbosity" : "--reporter", again ? "high" : "xml");
    if (!command_line_mentions(line, " --order"))
        add_option(line, "--order", "decl");
}

// Catch2 2 lists in plain text, whatever the reporter, and wraps long names.
static bool is_unclear_list(const char *output) {
    return !strstr(output, "<MatchingTests") && strstr(output, " test cases:\n");
}

static void add_name(json_t *names, const char *name, size_t length) {
    while (length && name[length - 1] == ' ')
        length--;
    size_t blanks = MIN(strspn(name, " "), length);
    json_array_append_new(names, json_stringn(name + blanks, length - blanks));
}

static void read_xml_list(const char *xml, json_t *names) {
    while ((xml = strstr(xml, "<Name>"))) {
        xml += strlen("<Name>");
        Text name = {0};
        xml_append_unescaped(&name, xml, strcspn(xml, "<"));
        add_name(names, text_string(&name), name.length);
        text_free(&name);
    }
}

// Each name is followed by its location, which sets it apart from what the program prints itself.
static void read_plain_list(const char *output, json_t *names) {
    for (const char *line = output; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        const char *end = memmem(line, length, LOCATION_MARK, strlen(LOCATION_MARK));
        size_t quoted = end && starts_with(line, "\"#") && end[-1] == '"';
        if (end)
            add_name(names, line + quoted, (size_t)(end - line) - 2 * quoted);
        line += length;
    }
}

static bool read_list(const Case *program, const char *output, int status, json_t *names) {
    (void)program;
    const char *xml = strstr(output, "<MatchingTests");
    if (xml) {
        read_xml_list(xml, names);
        return status == EXIT_OK;
    }
    read_plain_list(output, names);
    // Catch2 2 exits with the number of tests.
    int count = (int)json_array_size(names);
    return status == EXIT_OK || status == count % 256 || status == MIN(count, 255);
}

// Catch2 names a wrong option, and then advises "Run with -? for usage".
static void explain_no_list(const char *output, char *said, size_t size) {
    const char *advice = strstr(output, "\nRun with -?");
    char *before_advice = xstrndup(output, advice ? (size_t)(advice - output) : strlen(output));
    last_line(before_advice, said, size);
    free(before_advice);
}

// The list has already applied the user's choice of tests. Catch2 would add the alternatives of a
// spec such as "[a],[b]" to the tests that are asked for, and would divide these into shards again.
static void drop_own_choice(CommandLine *line) {
    for (size_t i = json_array_size(line->words); i-- > 1;) {
        const char *word = json_string_value(json_array_get(line->words, i));
        bool is_shard = starts_with(word, "--shard-count") || starts_with(word, "--shard-index");
        if (is_shard && !strpbrk(word, "=: "))
            json_array_remove(line->words, i + 1);
        if (is_shard || (strchr("[~*", *word) && strchr(word, ',')))
            json_array_remove(line->words, i);
    }
}

static void append_quoted_name(Text *spec, const char *name) {
    // This prefix would negate the name, and cannot be escaped.
    bool negates = starts_with(name, "exclude:");
    text_append(spec, negates ? "\"*" : "\"");
    for (const char *at = name + negates; *at; at++) {
        text_append(spec, strchr("\\\",", *at) ? "\\" : "");
        text_append_bytes(spec, at, 1);
    }
    text_append(spec, "\"");
}

static void ask_to_run(CommandLine *line, const char *const *names, size_t count, bool fail_fast) {
    drop_own_choice(line);
    add_option(line, "--reporter", "xml");
    if (!command_line_mentions(line, " --durations") && !command_line_mentions(line, " -d yes") &&
        !command_line_mentions(line, " -d no"))
        add_option(line, "--durations", "yes");
    if (fail_fast && !command_line_mentions(line, " --abort ") &&
        !command_line_mentions(line, " -a "))
        command_line_add(line, "--abort");
    Text spec = {0};
    for (size_t i = 0; i < count; i++) {
        text_append(&spec, i ? "," : "");
        append_quoted_name(&spec, names[i]);
    }
    command_line_add(line, spec.data);
    text_free(&spec);
}

static void append_location(Text *text, const char *tag) {
    xml_append_attribute(text, tag, " filename=\"");
    text_append(text, ":");
    xml_append_attribute(text, tag, " line=\"");
}

// `names` has a space before and after each name.
static bool is_tag(const char *text, const char *names) {
    char spaced[32];
    if (*text != '<')
        return false;
    LINE_SET(spaced, " %.*s ", (int)strcspn(text + 1, " >"), text + 1);
    return ends_with(spaced, " ") && strstr(names, spaced);
}

// Returns what follows the tag, which is output of the test. A quoted value may hold a '>'.
static const char *after_tag(const char *tag) {
    bool quoted = false;
    for (; *tag && (quoted || *tag != '>'); tag++)
        quoted ^= *tag == '"';
    return tag + (*tag == '>');
}

static void read_problem(const char *tag, Event *event) {
    bool skips = is_tag(tag, " Skip ");
    bool holds = starts_with(xml_attribute(tag, " success=\""), "true");
    event->kind = skips ? EVENT_SKIP : holds ? EVENT_NONE : EVENT_FAILURE;
    if (!skips)
        append_location(&event->subject, tag);
    append_location(&event->output, tag);
    text_append(&event->output, skips ? ": skipped:" : holds ? ": passed: " : ": FAILED: ");
    xml_append_attribute(&event->output, tag, " type=\"");
    text_append(&event->output, "\n");
}

// Returns false if the text does not start with one of the reporter's tags.
static bool read_tag(Context *context, const char *tag, Event *event) {
    context->may_skip = is_tag(tag, " Warning Skip ");
    context->may_be_gate_error = is_tag(tag, " Failure ");
    if (is_tag(tag, " TestCase ") && !context->running) {
        event->kind = EVENT_START;
        xml_append_attribute(&event->subject, tag, " name=\"");
        context->status = EXIT_OK;
    } else if (is_tag(tag, " OverallResult ")) {
        if (strtol(xml_attribute(tag, " skips=\""), NULL, 10) > 0)
            context->status = EXIT_SKIP;
        if (!starts_with(xml_attribute(tag, " success=\""), "true"))
            context->status = EXIT_FAILED;
        context->failed_tests += context->status == EXIT_FAILED;
        context->seconds = strtod(xml_attribute(tag, " durationInSeconds=\""), NULL);
    } else if (is_tag(tag, " /TestCase ") && context->running) {
        *event = (Event){.kind = EVENT_END, .status = context->status, .seconds = context->seconds};
    } else if (is_tag(tag, " OverallResults ")) {
        context->failed_assertions = strtol(xml_attribute(tag, " failures=\""), NULL, 10);
    } else if (is_tag(tag, " /Catch /Catch2TestRun ")) {
        event->kind = EVENT_SUMMARY;
    } else if (is_tag(tag, " Expression Failure Exception FatalErrorCondition Skip ")) {
        read_problem(tag, event);
    } else if (is_tag(tag, " Section ")) {
        text_append(&event->output, "section: ");
        xml_append_attribute(&event->output, tag, " name=\"");
        text_append(&event->output, "\n");
    } else if (is_tag(tag, " Expanded ")) {
        text_append(&event->output, "with expansion:\n");
    } else {
        return is_tag(tag, " ?xml Catch Catch2TestRun Group /Group /Section"
                           " Original /Original /Expanded /Expression /Failure /Exception /Skip"
                           " /FatalErrorCondition Info /Info Warning /Warning StdOut /StdOut"
                           " StdErr /StdErr OverallResultsCases /OverallResult ");
    }
    return true;
}

static void append_text(Event *event, const char *text, size_t length) {
    if (strspn(text, " ") >= length)
        return;
    xml_append_unescaped(&event->output, text, length);
    text_append(&event->output, "\n");
}

// Text has its '<' escaped, so the first one is a tag unless the test printed it directly.
static void read_line(Context *context, const char *line, Event *event) {
    const char *text = line + strspn(line, " ");
    if (context->may_skip && starts_with(text, GPUCAP_SKIP_MARK)) {
        context->status = EXIT_SKIP;
        event->kind = EVENT_SKIP;
        text += strlen(GPUCAP_SKIP_MARK);
        xml_append_unescaped(&event->subject, text, strlen(text));
    } else if (context->may_be_gate_error && starts_with(text, GATE_ERROR_MARK)) {
        event->kind = EVENT_GATE_ERROR;
        text += strlen(GATE_ERROR_MARK);
        xml_append_unescaped(&event->subject, text, strlen(text));
    }
    const char *tag = strchr(line, '<');
    while (tag && !read_tag(context, tag, event))
        tag = strchr(tag + 1, '<');
    append_text(event, line, tag ? (size_t)(tag - line) : strlen(line));
    if (tag)
        append_text(event, after_tag(tag), strlen(after_tag(tag)));
}

// Later releases of Catch2 3 exit with 42, and all before with the number of failed assertions.
// Catch2 2 adds one, which it does not report, for each [!shouldfail] test that passes.
static bool is_failure_status(const Context *context, int status) {
    return status == 42 || (status >= MIN(context->failed_assertions, 255) &&
                            status <= context->failed_assertions + context->failed_tests);
}

const Framework framework_catch2 = {
    .title = "Catch2",
    .ask_for_list = ask_for_list,
    .is_unclear_list = is_unclear_list,
    .read_list = read_list,
    .explain_no_list = explain_no_list,
    .ask_to_run = ask_to_run,
    .read_line = read_line,
    .is_failure_status = is_failure_status,
    .all_skipped_status = 4,
    .reports_crashes = true,
};
