#include "runner/suite/test_listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "runner/suite/harness/framework.h"
#include "runner/suite/manifest/manifest_case.h"
#include "runner/suite/schedule/case_reaper.h"

#define LISTING_SECONDS 120 // for a case without a time-out of its own
#define LISTING_GRACE_SECONDS 1
#define LISTING_MAX_BYTES ((size_t)64 << 20)

typedef struct {
    Manifest *manifest;
    CaseReapers reapers;
    CaseReader reader;
    json_t *names; // of all cases so far, as keys
    Case *cases;
    size_t count;
} Listing;

static AttemptReport ask(Listing *listing, size_t index, Purpose purpose) {
    double timeout = listing->manifest->cases[index].timeout;
    AttemptRequest request = {.purpose = purpose,
                              .case_count = 1,
                              .limits = {timeout > 0 ? timeout : LISTING_SECONDS,
                                         LISTING_GRACE_SECONDS, LISTING_MAX_BYTES}};
    if (reaper_start_attempt(&listing->reapers, 0, &request, &index))
        return reaper_receive(&listing->reapers, 0).report;
    AttemptReport report = {.end.ending = ENDED_UNSTARTED};
    text_printf(&report.text, "cannot start a process: %s", strerror(errno));
    return report;
}

static void describe_ending(AttemptEnd end, Text *text) {
    if (end.ending == ENDED_EXIT && end.code == EXIT_OK)
        text_append(text, "it lists none");
    else if (end.ending == ENDED_EXIT)
        text_printf(text, "exit status %d", end.code);
    else if (end.ending == ENDED_SIGNAL)
        text_printf(text, "killed by signal %d (%s)", end.code, strsignal(end.code));
    else if (end.ending == ENDED_TIMEOUT)
        text_printf(text, "timed out after %.3g s", end.seconds);
    else
        text_append(text, "it did not run");
}

static const char *keep_text(Manifest *manifest, const char *text) {
    json_t *string = allocated(json_string(text));
    manifest_keep(manifest, string);
    return json_string_value(string);
}

static void mark_unlisted(Manifest *manifest, Case *program, const AttemptReport *report) {
    char said[500];
    char reason[700];
    Text ending = {0};
    if (report->text.length >= LISTING_MAX_BYTES)
        text_printf(&ending, "the list has more than %zu MiB", LISTING_MAX_BYTES >> 20);
    else
        describe_ending(report->end, &ending);
    framework_of(program)->explain_no_list(text_string(&report->text), said, sizeof said);
    LINE_SET(reason, "cannot list the program's %s tests: %s%s%s", framework_of(program)->title,
             ending.data, *said ? ": " : "", said);
    text_free(&ending);
    program->unlisted = keep_text(manifest, reason);
    program->skips_unlisted = report->end.ending == ENDED_EXIT && report->end.code == EXIT_SKIP;
}

// Returns a new array of names, which is empty if the case has been marked as unlisted.
static json_t *list_program(Listing *listing, size_t index) {
    Case *program = &listing->manifest->cases[index];
    const Framework *framework = framework_of(program);
    AttemptReport report = ask(listing, index, PURPOSE_LIST);
    if (framework->is_unclear_list(text_string(&report.text))) {
        text_free(&report.text);
        report = ask(listing, index, PURPOSE_LIST_AGAIN);
    }
    json_t *names = json_array();
    if (report.end.ending != ENDED_EXIT || report.text.length >= LISTING_MAX_BYTES ||
        !framework->read_list(program, text_string(&report.text), report.end.code, names))
        json_array_clear(names);
    if (!json_array_size(names))
        mark_unlisted(listing->manifest, program, &report);
    text_free(&report.text);
    return names;
}

static bool add_case(Listing *listing, const Case *test, Error *error) {
    if (json_object_get(listing->names, test->name))
        return fail_input(error, "two cases or tests are named '%.300s'", test->name);
    if (listing->count == MANIFEST_MAX_CASES)
        return fail_input(error, "a suite holds at most %d cases and tests", MANIFEST_MAX_CASES);
    json_object_set_new(listing->names, test->name, json_true());
    listing->cases[listing->count++] = *test;
    return true;
}

static bool add_test(Listing *listing, const Case *program, const char *test_name, Error *error) {
    Case test = *program;
    char *name = xasprintf("%s/%s", program->name, test_name);
    test.name = keep_text(listing->manifest, name);
    test.test_name = test.name + strlen(program->name) + 1;
    free(name);
    if (strlen(test_name) > TEST_NAME_MAX_BYTES)
        return fail_input(error, "the name of '%.200s' has more than %d bytes", test.name,
                          TEST_NAME_MAX_BYTES);
    return (case_apply_rules(&listing->reader, &test, error) ||
            error_prefix(error, "test '%.200s'", test.name)) &&
           add_case(listing, &test, error);
}

// Catch2 allows two tests of one name. They cannot be chosen singly, and so are one case.
static bool add_tests(Listing *listing, const Case *program, const json_t *names, Error *error) {
    json_t *seen = json_object();
    bool good = true;
    for (size_t i = 0; good && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        good = json_object_get(seen, name) || add_test(listing, program, name, error);
        json_object_set_new(seen, name, json_true());
    }
    json_decref(seen);
    return good;
}

bool manifest_list_tests(Manifest *manifest, Error *error) {
    if (!manifest_has_harness(manifest))
        return true;
    CaseReaper reaper = {0};
    Listing listing = {.manifest = manifest,
                       .reapers = {manifest, NULL, &reaper, .count = 1},
                       .reader = {.aliases = manifest->aliases,
                                  .rules = manifest->project.rules,
                                  .prints_warnings = true,
                                  .needs_gpu = manifest->gates},
                       .names = json_object(),
                       .cases = xcalloc(MANIFEST_MAX_CASES, sizeof(Case))};
    bool good = true;
    for (size_t i = 0; good && i < manifest->case_count; i++) {
        const Case *test = &manifest->cases[i];
        json_t *names = test->harness ? list_program(&listing, i) : NULL;
        good = json_array_size(names) ? add_tests(&listing, test, names, error)
                                      : add_case(&listing, test, error);
        json_decref(names);
    }
    reapers_stop(&listing.reapers);
    json_decref(listing.names);
    free(manifest->cases);
    manifest->cases = listing.cases;
    manifest->case_count = listing.count;
    if (good)
        manifest_warn_of_rules(manifest);
    return good || error_prefix(error, "%s", manifest->path);
}
