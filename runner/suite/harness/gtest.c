// Drives GoogleTest programs through their flags, and reads their default console output.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "runner/suite/harness/framework.h"
#include "runner/suite/harness/xml_text.h"
#include "runner/suite/process/capture.h"

#define START_MARK "[ RUN      ] "
#define SUITE_MARK "[----------] "
#define RUN_MARK "[==========] "
#define HELP_MARK "This program contains tests written using"

// gpucap takes a case's shard from the list itself, so the program must not divide it again.
static void unset_sharding(CommandLine *line) {
    json_object_set_new(line->variables, "GTEST_TOTAL_SHARDS", json_null());
    json_object_set_new(line->variables, "GTEST_SHARD_INDEX", json_null());
}

static void ask_for_list(CommandLine *line, bool again) {
    unset_sharding(line);
    command_line_add(line, "--gtest_list_tests");
    if (again)
        command_line_add(line, "--gtest_output=xml:/dev/stdout");
}

static bool is_disabled(const char *name) {
    return starts_with(name, "DISABLED_") || strstr(name, ".DISABLED_") ||
           strstr(name, "/DISABLED_");
}

static long own_number(const Case *program, const char *variable) {
    const char *text = json_string_value(json_object_get(program->env, variable));
    return text ? strtol(text, NULL, 10) : -1;
}

// A shard that makes no sense gets no test, which is an error.
static bool is_in_shard(const Case *program, long position) {
    long total = own_number(program, "GTEST_TOTAL_SHARDS");
    long index = own_number(program, "GTEST_SHARD_INDEX");
    return total > 0 ? position % total == index : total == -1 && index == -1;
}

// The plain list has a line "Suite." and then its tests, indented. Either may end in a comment.
static void read_plain_list(const char *output, json_t *names) {
    char *copy = xstrdup(output);
    const char *suite = NULL;
    for (char *rest = copy, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *comment = strstr(line, "  # ");
        if (comment)
            *comment = '\0';
        if (!starts_with(line, "  "))
            suite = ends_with(line, ".") ? line : NULL;
        else if (suite && line[2])
            json_array_append_new(names, json_sprintf("%s%s", suite, line + 2));
    }
    free(copy);
}

// A name with a space or ".." may be a test's, but is more likely something that the program said,
// as in "Found 1 device." before "  Device 0".
static bool is_unclear_list(const char *output) {
    json_t *names = json_array();
    read_plain_list(output, names);
    bool unclear = false;
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        unclear |= strchr(name, ' ') || strstr(name, "..");
    }
    json_decref(names);
    return unclear;
}

static void read_xml_list(const char *xml, json_t *names) {
    const char *suite = xml;
    for (const char *tag = xml; (tag = strchr(tag, '<')); tag++) {
        if (starts_with(tag, "<testsuite "))
            suite = tag;
        if (!starts_with(tag, "<testcase "))
            continue;
        Text name = {0};
        xml_append_attribute(&name, suite, " name=\"");
        text_append(&name, ".");
        xml_append_attribute(&name, tag, " name=\"");
        json_array_append_new(names, json_string(name.data));
        text_free(&name);
    }
}

static bool read_list(const Case *program, const char *output, int status, json_t *names) {
    json_t *all = json_array();
    const char *xml = strstr(output, "<testsuites ");
    if (xml)
        read_xml_list(xml, all);
    else
        read_plain_list(output, all);
    long position = 0;
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *name = json_array_get(all, i);
        if (is_in_shard(program, position))
            json_array_append(names, name);
        position += !is_disabled(json_string_value(name));
    }
    json_decref(all);
    return status == EXIT_OK && !strstr(output, HELP_MARK);
}

static void explain_no_list(const char *output, char *said, size_t size) {
    if (strstr(output, HELP_MARK))
        snprintf(said, size, "it printed its help, as it does for an unknown --gtest_ flag");
    else
        last_line(output, said, size);
}

// The last of two flags counts. Settings that came with GoogleTest 1.11 are made by variables where
// possible, since an older program refuses their flags.
static void ask_to_run(CommandLine *line, const char *const *names, size_t count, bool fail_fast) {
    unset_sharding(line);
    json_object_set_new(line->variables, "GTEST_BRIEF", json_null());
    // A process may be asked for a disabled test alone.
    json_object_set_new(line->variables, "GTEST_FAIL_IF_NO_TEST_SELECTED", json_null());
    if (command_line_mentions(line, "gtest_brief"))
        command_line_add(line, "--gtest_brief=0");
    if (fail_fast)
        json_object_set_new(line->variables, "GTEST_FAIL_FAST", json_string("1"));
    command_line_add(line, "--gtest_color=no");
    command_line_add(line, "--gtest_print_time=1");
    Text filter = {0};
    for (size_t i = 0; i < count; i++) {
        text_append(&filter, i ? ":" : "--gtest_filter=");
        // A filter has no way to quote its own special characters.
        for (const char *at = names[i]; *at; at++)
            text_append_bytes(&filter, strchr(":-*", *at) ? "?" : at, 1);
    }
    command_line_add(line, filter.data);
    text_free(&filter);
}

// Reads "[       OK ] Suite.Test (12 ms)". The test's own output may have left the line unfinished.
static const char *read_end(const char *running, const char *line, Event *event) {
    static const struct {
        const char *mark;
        int status;
    } ends[] = {
        {"[       OK ] ", EXIT_OK}, {"[  FAILED  ] ", EXIT_FAILED}, {"[  SKIPPED ] ", EXIT_SKIP}};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const char *mark = strstr(line, ends[i].mark);
        if (!mark || !starts_with(mark + strlen(ends[i].mark), running))
            continue;
        const char *rest = mark + strlen(ends[i].mark) + strlen(running);
        if (*rest && *rest != ' ' && *rest != ',')
            continue;
        event->kind = EVENT_END;
        event->status = ends[i].status;
        event->seconds = ends_with(rest, " ms)") && strchr(rest, '(')
                             ? strtod(strrchr(rest, '(') + 1, NULL) / 1000
                             : 0;
        return mark;
    }
    return NULL;
}

// Reads "[----------] 2 tests from Suite", which is printed again with the time at the suite's end.
static const char *read_suite(const char *line, Event *event) {
    const char *mark = strstr(line, SUITE_MARK);
    const char *name = mark ? strstr(mark, " from ") : NULL;
    if (!name || ends_with(name, " ms total)"))
        return NULL;
    name += strlen(" from ");
    const char *type = strstr(name, ", where TypeParam = ");
    event->kind = EVENT_SUITE;
    text_printf(&event->subject, "%.*s.", (int)(type ? (size_t)(type - name) : strlen(name)), name);
    return mark;
}

static const char *read_start(const char *line, Event *event) {
    const char *mark = strstr(line, START_MARK);
    if (!mark)
        return read_suite(line, event);
    event->kind = EVENT_START;
    text_append(&event->subject, mark + strlen(START_MARK));
    return mark;
}

// Whether the line ends as "file:12: Failure" does, with `suffix` after the place in the source.
static bool follows_location(const char *line, const char *suffix) {
    if (!ends_with(line, suffix) || strcmp(line, suffix) == 0)
        return false;
    return isdigit((unsigned char)line[strlen(line) - strlen(suffix) - 1]) ||
           strstr(line, "unknown file: ");
}

static void read_line(Context *context, const char *line, Event *event) {
    const char *mark =
        context->running ? read_end(context->running, line, event) : read_start(line, event);
    if (mark != line)
        text_printf(&event->output, "%.*s\n", (int)(mark ? (size_t)(mark - line) : strlen(line)),
                    line);
    if (!mark && follows_location(line, ": Skipped")) {
        event->kind = EVENT_SKIP;
    } else if (!mark && follows_location(line, ": Failure")) {
        event->kind = EVENT_FAILURE;
        text_append_bytes(&event->subject, line, strlen(line) - strlen(": Failure"));
    } else if (context->may_be_gate_error && starts_with(line, GATE_ERROR_MARK)) {
        event->kind = EVENT_GATE_ERROR;
        text_append(&event->subject, line + strlen(GATE_ERROR_MARK));
    } else if (!context->running && strstr(line, RUN_MARK) && strstr(line, " ran.")) {
        event->kind = EVENT_SUMMARY;
    }
    context->may_be_gate_error = strcmp(line, "Failed") == 0;
}

const Framework framework_gtest = {
    .title = "GoogleTest",
    .ask_for_list = ask_for_list,
    .is_unclear_list = is_unclear_list,
    .read_list = read_list,
    .explain_no_list = explain_no_list,
    .ask_to_run = ask_to_run,
    .read_line = read_line,
    .is_disabled = is_disabled,
    .all_skipped_status = EXIT_OK,
};
