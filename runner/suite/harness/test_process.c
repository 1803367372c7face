#include "runner/suite/harness/test_process.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "host/os/clock.h"
#include "runner/suite/process/capture.h"

// Of a longer line, only the end is searched for the framework's marks.
#define LONGEST_LINE ((size_t)64 << 10)
#define NO_TEST SIZE_MAX

// After one of these errors, every CUDA call of the process fails.
static const char *const context_errors[] = {
    "illegal memory access", "illegal instruction", "misaligned address",
    "device-side assert",    "launch failure",      "cudaErrorIllegal",
    "cudaErrorAssert",       "CUDA_ERROR_ILLEGAL",  "CUDA_ERROR_LAUNCH_FAILED",
};

// What happened in one test, or between two.
typedef struct {
    Capture capture;
    char failure[200];     // where the first assertion failed, or ""
    char gate_error[300];  // why GPUCAP_REQUIRE failed the test, or ""
    char skip_reason[200]; // "" if none was given
    bool skipped;
} Stretch;

typedef struct {
    const Framework *framework;
    ResultSink sink;
    json_t *waiting; // maps the name of each test that has not started to its index
    Text line;       // that has not ended yet
    Context context;
    size_t running; // NO_TEST also while one runs that was not asked for
    Stretch stretch;
    char *suite; // whose set-up is running, or NULL
    // A failed set-up fails the tests after it: those of its suite, or all.
    AttemptReport set_up;
    bool set_up_fails_all;
    // The latest result is held back, since a failure in the tear-down would change it.
    size_t held_index;
    AttemptReport held;
    bool held_in_doubt; // it is dropped, unless it takes the blame for what follows
    bool any_ended;
    bool any_failed;
    bool any_skipped;
    bool context_lost;
    bool summed_up; // the framework has printed its last line
    double last_ended_at;
} Tracker;

static void send_result(const Tracker *tracker, size_t index, const AttemptReport *report) {
    tracker->sink.receive(tracker->sink.context, index, report);
}

static void release_held(Tracker *tracker) {
    if (tracker->held_index != NO_TEST && !tracker->held_in_doubt)
        send_result(tracker, tracker->held_index, &tracker->held);
    tracker->held_index = NO_TEST;
    text_free(&tracker->held.text);
}

// Moves the stretch's output to `text`, or drops it if that is NULL, and starts the next stretch.
static void end_stretch(Tracker *tracker, Text *text) {
    Text dropped = {0};
    capture_finish(&tracker->stretch.capture, text ? text : &dropped);
    text_free(&dropped);
    tracker->stretch = (Stretch){.capture.limit = tracker->stretch.capture.limit};
}

static AttemptEnd reported(int status, double seconds) {
    return (AttemptEnd){.ending = ENDED_REPORTED, .code = status, .seconds = seconds};
}

// The held test becomes an error, since another attempt at it alone would say nothing of the cause.
static void blame_held(Tracker *tracker, const char *what_happened) {
    AttemptReport *held = &tracker->held;
    if (held->end.code != EXIT_FAILED)
        held->end.code = EXIT_ERROR;
    held->end.after_test = true;
    tracker->held_in_doubt = false;
    LINE_SET(held->note, "%s%safter it, %s", held->note, *held->note ? "; " : "", what_happened);
    end_stretch(tracker, &held->text);
}

// Gives a failure outside the tests to the test before it, or else to the ones after it.
static void end_stretch_between_tests(Tracker *tracker) {
    const char *failure = tracker->stretch.failure;
    char note[300];
    if (!*failure) {
        end_stretch(tracker, NULL);
    } else if (tracker->held_index != NO_TEST) {
        LINE_SET(note, "the program failed at %s", failure);
        blame_held(tracker, note);
        tracker->any_failed = true;
    } else {
        tracker->set_up_fails_all |= !tracker->suite && !tracker->any_ended;
        tracker->set_up.end = reported(EXIT_FAILED, 0);
        LINE_SET(tracker->set_up.note, "the set-up failed at %s", failure);
        end_stretch(tracker, &tracker->set_up.text);
    }
}

static void start_suite(Tracker *tracker, const char *prefix) {
    end_stretch_between_tests(tracker);
    if (json_object_size(tracker->waiting))
        release_held(tracker);
    if (!tracker->set_up_fails_all) {
        text_free(&tracker->set_up.text);
        *tracker->set_up.note = '\0';
    }
    free(tracker->suite);
    tracker->suite = xstrdup(prefix);
}

// A test that was not asked for, or that is repeated, counts as part of what lies between tests.
static void start_test(Tracker *tracker, const char *name) {
    tracker->context.running = xstrdup(name);
    const json_t *index = json_object_get(tracker->waiting, name);
    if (!index)
        return;
    end_stretch_between_tests(tracker);
    release_held(tracker);
    tracker->running = (size_t)json_integer_value(index);
    json_object_del(tracker->waiting, name);
    free(tracker->suite);
    tracker->suite = NULL;
}

static bool mentions_context_error(const char *output) {
    for (size_t i = 0; i < COUNT_OF(context_errors); i++) {
        if (strstr(output, context_errors[i]))
            return true;
    }
    return false;
}

// An earlier failure may be why a test skipped, or why it failed if the CUDA context was lost. Such
// a test gets no result here, and so another process.
static bool is_in_doubt(const Tracker *tracker, int status) {
    if (*tracker->set_up.note)
        return false;
    return (status == EXIT_SKIP && tracker->any_failed) ||
           (status == EXIT_FAILED && tracker->context_lost);
}

static void hold_result(Tracker *tracker, int status, double seconds) {
    AttemptReport *held = &tracker->held;
    const Stretch *stretch = &tracker->stretch;
    *held = (AttemptReport){.end = reported(status, seconds)};
    if (*tracker->set_up.note) {
        held->end.code = EXIT_FAILED;
        held->end.before_test = true;
        LINE_SET(held->note, "%s", tracker->set_up.note);
        text_append(&held->text, text_string(&tracker->set_up.text));
    } else if (*stretch->gate_error) {
        held->end.code = EXIT_ERROR;
        LINE_SET(held->note, "%s", stretch->gate_error);
    } else if (status == EXIT_FAILED) {
        LINE_SET(held->note, "failed%s%s", *stretch->failure ? " at " : "", stretch->failure);
    } else if (status == EXIT_SKIP) {
        LINE_SET(held->note, "skipped itself%s%s", *stretch->skip_reason ? ": " : "",
                 stretch->skip_reason);
    }
    end_stretch(tracker, &held->text);
    tracker->held_index = tracker->running;
    tracker->context_lost |=
        status == EXIT_FAILED && mentions_context_error(text_string(&held->text));
}

static void end_test(Tracker *tracker, int status, double seconds) {
    if (tracker->running != NO_TEST) {
        tracker->held_in_doubt = is_in_doubt(tracker, status);
        // A lost context also explains whatever goes wrong later, so no test is kept to blame.
        if (tracker->held_in_doubt && tracker->context_lost)
            end_stretch(tracker, NULL);
        else
            hold_result(tracker, status, seconds);
        tracker->any_ended = true;
        tracker->any_failed |= status == EXIT_FAILED || *tracker->set_up.note;
    }
    tracker->any_skipped |= status == EXIT_SKIP;
    tracker->running = NO_TEST;
    tracker->last_ended_at = monotonic_seconds();
    free(tracker->context.running);
    tracker->context.running = NULL;
}

// Returns whether a test ended.
static bool read_line(Tracker *tracker, const char *line) {
    Event event = {0};
    tracker->framework->read_line(&tracker->context, line, &event);
    Stretch *stretch = &tracker->stretch;
    const char *subject = text_string(&event.subject);
    if (event.kind == EVENT_SUITE)
        start_suite(tracker, subject);
    if (event.kind == EVENT_START)
        start_test(tracker, subject);
    if (event.kind == EVENT_FAILURE && !*stretch->failure)
        LINE_SET(stretch->failure, "%s", subject);
    if (event.kind == EVENT_GATE_ERROR)
        LINE_SET(stretch->gate_error, "GPUCAP_REQUIRE: %s", subject);
    // With --gtest_repeat, tests start again after a summary.
    if (event.kind == EVENT_SUMMARY || event.kind == EVENT_START)
        tracker->summed_up = event.kind == EVENT_SUMMARY;
    stretch->skipped |= event.kind == EVENT_SKIP;
    if (stretch->skipped && !*stretch->skip_reason)
        last_line(event.kind == EVENT_SKIP ? subject : text_string(&event.output),
                  stretch->skip_reason, sizeof stretch->skip_reason);
    capture_add(&stretch->capture, text_string(&event.output), event.output.length);
    if (event.kind == EVENT_END)
        end_test(tracker, event.status, event.seconds);
    text_free(&event.subject);
    text_free(&event.output);
    return event.kind == EVENT_END;
}

static bool end_line(Tracker *tracker) {
    Text printable = {0};
    Text *line = &tracker->line;
    bool has_return = line->length && line->data[line->length - 1] == '\r';
    append_printable(&printable, line->data, line->length - has_return);
    line->length = 0;
    bool ended = read_line(tracker, text_string(&printable));
    text_free(&printable);
    return ended;
}

static bool read_output(void *context, const char *bytes, size_t length) {
    Tracker *tracker = context;
    Text *line = &tracker->line;
    bool ended = false;
    for (const char *end = NULL; (end = memchr(bytes, '\n', length)); bytes = end + 1) {
        text_append_bytes(line, bytes, (size_t)(end - bytes));
        length -= (size_t)(end - bytes) + 1;
        ended |= end_line(tracker);
    }
    text_append_bytes(line, bytes, length);
    if (line->length > 2 * LONGEST_LINE) {
        size_t passed = line->length - LONGEST_LINE;
        capture_add(&tracker->stretch.capture, line->data, passed);
        memmove(line->data, line->data + passed, LONGEST_LINE);
        line->length = LONGEST_LINE;
    }
    return ended;
}

static bool exited_with(AttemptEnd end, int status) {
    return end.ending == ENDED_EXIT && end.code == status;
}

static void finish_in_test(Tracker *tracker, AttemptEnd end) {
    AttemptReport report = {.end = end};
    if (*tracker->stretch.gate_error) {
        report.end = reported(EXIT_ERROR, end.seconds);
        LINE_SET(report.note, "%s", tracker->stretch.gate_error);
    } else if (exited_with(end, EXIT_OK) ||
               (exited_with(end, EXIT_SKIP) && *tracker->stretch.failure)) {
        report.end = reported(EXIT_FAILED, end.seconds);
        LINE_SET(report.note, "the program exited with status %d before the test ended", end.code);
    }
    end_stretch(tracker, &report.text);
    send_result(tracker, tracker->running, &report);
    text_free(&report.text);
}

// A failed test explains only the status that the framework gives for one. Otherwise a test that is
// flaky or expected to fail would hide a leak report, or a tear-down that calls exit.
static bool is_explained_by_results(const Tracker *tracker, AttemptEnd end) {
    const Framework *framework = tracker->framework;
    if (end.ending != ENDED_EXIT || !tracker->summed_up)
        return end.ending == ENDED_INTERRUPTED;
    bool says_skip = end.code == EXIT_SKIP || end.code == framework->all_skipped_status;
    bool says_failure =
        end.code == EXIT_FAILED ||
        (framework->is_failure_status && framework->is_failure_status(&tracker->context, end.code));
    return end.code == EXIT_OK || (says_failure && tracker->any_failed) ||
           (says_skip && tracker->any_skipped);
}

static void blame_held_for_ending(Tracker *tracker, AttemptEnd end) {
    AttemptReport *held = &tracker->held;
    // A shell gives 128 plus the signal that killed its command.
    bool died = end.ending != ENDED_EXIT || end.code > 128;
    if (died && tracker->framework->reports_crashes && held->end.code == EXIT_FAILED) {
        end.seconds += held->end.seconds;
        held->end = end;
        end_stretch(tracker, &held->text);
        return;
    }
    char note[100];
    if (end.ending == ENDED_EXIT)
        LINE_SET(note, "the program exited with status %d%s", end.code,
                 tracker->summed_up ? "" : ", before its summary");
    else if (end.ending == ENDED_SIGNAL)
        LINE_SET(note, "the program was killed by signal %d (%s)", end.code, strsignal(end.code));
    else
        LINE_SET(note, "the program did not end");
    blame_held(tracker, note);
}

static void finish_after_test(Tracker *tracker, AttemptEnd end) {
    tracker->held.end.leaked = end.leaked;
    if (*tracker->stretch.failure)
        end_stretch_between_tests(tracker);
    else if (!is_explained_by_results(tracker, end))
        blame_held_for_ending(tracker, end);
    release_held(tracker);
}

static bool is_disabled(const Tracker *tracker, const char *name) {
    return tracker->framework->is_disabled && tracker->framework->is_disabled(name);
}

// Gives the report to the waiting tests that are disabled, or to those that are not, if their names
// start with `prefix`. Returns whether there were any.
static bool end_waiting(Tracker *tracker, const char *prefix, bool disabled,
                        const AttemptReport *report) {
    size_t before = json_object_size(tracker->waiting);
    const char *name = NULL;
    json_t *index = NULL;
    void *next = NULL;
    json_object_foreach_safe(tracker->waiting, next, name, index) {
        if (!starts_with(name, prefix) || is_disabled(tracker, name) != disabled)
            continue;
        send_result(tracker, (size_t)json_integer_value(index), report);
        json_object_del(tracker->waiting, name);
    }
    return json_object_size(tracker->waiting) < before;
}

// The process ended in the set-up of a suite or of the program, which its tests share.
static void finish_before_test(Tracker *tracker, AttemptEnd end) {
    const Stretch *stretch = &tracker->stretch;
    AttemptReport report = {.end = end, .note = "before the test began"};
    bool ended_well = exited_with(end, EXIT_OK) || exited_with(end, EXIT_SKIP);
    if (*stretch->failure && end.ending == ENDED_EXIT) {
        report.end = reported(EXIT_FAILED, 0);
        LINE_SET(report.note, "the set-up failed at %s", stretch->failure);
    } else if (ended_well && stretch->skipped) {
        report.end = reported(EXIT_SKIP, 0);
        LINE_SET(report.note, "the set-up skipped it: %s", stretch->skip_reason);
    } else if (exited_with(end, EXIT_OK)) {
        report.end = reported(EXIT_ERROR, 0);
        LINE_SET(report.note, "the program exited with status 0, and never reported this test");
    }
    report.end.seconds = 0;
    report.end.before_test = true;
    end_stretch(tracker, &report.text);
    bool in_suite = tracker->suite && end_waiting(tracker, tracker->suite, false, &report);
    // The disabled tests are among them only if they are all that was asked for.
    if (!in_suite && !tracker->any_ended && !end_waiting(tracker, "", false, &report) &&
        !exited_with(end, EXIT_OK))
        end_waiting(tracker, "", true, &report);
    text_free(&report.text);
}

// What a program says after it was told to end is shown, but changes no result.
static void add_last_output(Tracker *tracker, char *output) {
    for (const char *line = NULL; output && *output && (line = strsep(&output, "\n"));) {
        Event event = {0};
        tracker->framework->read_line(&tracker->context, line, &event);
        capture_add(&tracker->stretch.capture, text_string(&event.output), event.output.length);
        text_free(&event.subject);
        text_free(&event.output);
    }
}

static void finish(Tracker *tracker, AttemptEnd end, char *last_output) {
    end.seconds = monotonic_seconds() - tracker->last_ended_at;
    if (tracker->line.length)
        end_line(tracker);
    add_last_output(tracker, last_output);
    bool in_test = tracker->running != NO_TEST;
    if (in_test)
        finish_in_test(tracker, end);
    else if (tracker->held_index != NO_TEST)
        finish_after_test(tracker, end);
    else if (end.ending != ENDED_INTERRUPTED)
        finish_before_test(tracker, end);
    AttemptReport disabled = {.end = reported(EXIT_SKIP, 0), .note = "disabled in its source"};
    if (!in_test && (tracker->summed_up || exited_with(end, EXIT_OK)))
        end_waiting(tracker, "", true, &disabled);
}

AttemptEnd test_process_run(const Supervisor *supervisor, const Launch *launch, Limits limits,
                            const TestList *tests, ResultSink sink) {
    const Case *cases = tests->manifest->cases;
    Tracker tracker = {.framework = framework_of(&cases[tests->indices[0]]),
                       .sink = sink,
                       .waiting = json_object(),
                       .running = NO_TEST,
                       .held_index = NO_TEST,
                       .stretch.capture.limit = limits.output_limit,
                       .last_ended_at = monotonic_seconds()};
    for (const size_t *index = tests->indices; index < tests->indices + tests->count; index++)
        json_object_set_new(tracker.waiting, cases[*index].test_name,
                            json_integer((json_int_t)*index));
    Text last_output = {0};
    OutputReader reader = {read_output, &tracker};
    AttemptEnd end = supervisor_attempt(supervisor, launch, limits, &reader, &last_output);
    finish(&tracker, end, last_output.data);
    end_stretch(&tracker, NULL);
    text_free(&last_output);
    text_free(&tracker.line);
    text_free(&tracker.set_up.text);
    free(tracker.context.running);
    free(tracker.suite);
    json_decref(tracker.waiting);
    return end;
}
