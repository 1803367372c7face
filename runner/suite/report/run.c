#include "runner/suite/report/run.h"

#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"

#define NAMES_PER_GROUP 5
#define SIGNAL_EXIT_BASE 128

Run run_start(const Manifest *manifest, RunSettings settings) {
    Run run = {.manifest = manifest,
               .settings = settings,
               .results = xcalloc(manifest->case_count, sizeof(Result)),
               .count = manifest->case_count,
               .started_at = time(NULL)};
    for (size_t i = 0; i < run.count; i++) {
        const Case *test = &manifest->cases[i];
        run.results[i].test = test;
        run.results[i].timeout = test->timeout > 0 ? test->timeout : settings.limits.timeout;
    }
    return run;
}

Run run_unfinished(const Manifest *manifest) {
    return (Run){.manifest = manifest,
                 .started_at = time(NULL),
                 .problem = "the run did not finish",
                 .exit_status = EXIT_ERROR};
}

void run_free(Run *run) {
    for (size_t i = 0; i < run->count; i++)
        result_free(&run->results[i]);
    free(run->results);
    json_decref(run->lanes);
    output_store_close(&run->outputs);
}

bool run_problem_needs_own_case(const Run *run) {
    return *run->problem && !run->counts[OUTCOME_ERROR];
}

size_t run_cases_that_ran(const Run *run) {
    size_t ran = 0;
    for (size_t i = 0; i < run->count; i++) {
        Outcome outcome = run->results[i].outcome;
        ran +=
            !run->results[i].repeats && (outcome == OUTCOME_PASSED || outcome == OUTCOME_FLAKY ||
                                         outcome == OUTCOME_XFAILED || outcome == OUTCOME_FAILED);
    }
    return ran;
}

void run_conclude(Run *run) {
    size_t ran = run_cases_that_ran(run);
    if (run->signal)
        LINE_SET(run->problem, "the run was stopped by signal %d (%s)", run->signal,
                 strsignal(run->signal));
    else if (!*run->problem && ran < (size_t)run->settings.min_run)
        LINE_SET(run->problem, "%zu case%s ran, and --min-run asks for %ld", ran,
                 ran == 1 ? "" : "s", run->settings.min_run);
    bool failed = run->counts[OUTCOME_FAILED] && !run->lost_gpu && !run->problem_outweighs_failures;
    bool may_run_nothing = run->settings.allow_all_skipped || (run->settings.lane && !run->count);
    run->exit_status = run->signal ? SIGNAL_EXIT_BASE + run->signal
                       : failed    ? EXIT_FAILED
                       : run->counts[OUTCOME_ERROR] || *run->problem ? EXIT_ERROR
                       : ran || may_run_nothing                      ? EXIT_OK
                                                                     : EXIT_SKIP;
}

void run_describe_counts(const Run *run, Text *text) {
    text_printf(text, "%zu passed", run->counts[OUTCOME_PASSED]);
    for (Outcome outcome = OUTCOME_FLAKY; outcome < OUTCOME_COUNT; outcome++) {
        size_t count = run->counts[outcome];
        if (count)
            text_printf(text, ", %zu %s%s", count, outcome_names[outcome],
                        outcome == OUTCOME_ERROR && count > 1 ? "s" : "");
    }
    if (run->counts[OUTCOME_NOT_RUN])
        text_printf(text, ", %zu not run", run->counts[OUTCOME_NOT_RUN]);
}

void describe_machine(const View *view, Text *text) {
    if (view->status != HOST_OK)
        text_printf(text, "%s%s%s", view->status == HOST_ERROR ? "host in error" : "no GPU",
                    *view->reason ? ": " : "", view->reason);
    for (size_t first = 0, end = 0; view->status == HOST_OK && first < view->count; first = end) {
        const char *name = gpu_short_name(&view->gpus[first]->facts);
        while (end < view->count && strcmp(name, gpu_short_name(&view->gpus[end]->facts)) == 0)
            end++;
        text_append(text, first ? ", " : "");
        if (end - first == 1)
            text_printf(text, "GPU %zu (%s)", first, name);
        else
            text_printf(text, "GPUs %zu-%zu (%s)", first, end - 1, name);
    }
    if (view->snapshot->source == SOURCE_PROFILE)
        text_append(text, " [declared]");
}

static int manifest_order(const Result *a, const Result *b) {
    return (a > b) - (a < b);
}

static int compare_reasons(const void *left, const void *right) {
    const Result *a = *(const Result *const *)left;
    const Result *b = *(const Result *const *)right;
    int order = strcmp(a->reason, b->reason);
    return order ? order : manifest_order(a, b);
}

static int compare_sizes(const void *left, const void *right) {
    const SkipGroup *a = left;
    const SkipGroup *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return manifest_order(a->results[0], b->results[0]);
}

SkipGroups run_group_skips(const Run *run) {
    size_t total = run->counts[OUTCOME_SKIPPED];
    SkipGroups groups = {.items = xcalloc(total, sizeof(SkipGroup)),
                         .skipped = xcalloc(total, sizeof(const Result *))};
    for (size_t i = 0, found = 0; i < run->count; i++) {
        if (run->results[i].outcome == OUTCOME_SKIPPED)
            groups.skipped[found++] = &run->results[i];
    }
    qsort(groups.skipped, total, sizeof(const Result *), compare_reasons);
    for (size_t i = 0; i < total; i++) {
        if (i == 0 || strcmp(groups.skipped[i]->reason, groups.skipped[i - 1]->reason) != 0)
            groups.items[groups.count++].results = &groups.skipped[i];
        groups.items[groups.count - 1].count++;
    }
    qsort(groups.items, groups.count, sizeof(SkipGroup), compare_sizes);
    return groups;
}

void skip_groups_free(SkipGroups *groups) {
    free(groups->items);
    free(groups->skipped);
}

void skip_group_describe(const SkipGroup *group, Text *text) {
    for (size_t i = 0; i < group->count && i < NAMES_PER_GROUP; i++) {
        char name[200];
        LINE_SET(name, "%s", group->results[i]->test->name);
        text_printf(text, "%s%s", i ? ", " : "", name);
    }
    if (group->count > NAMES_PER_GROUP)
        text_printf(text, " and %zu more", group->count - NAMES_PER_GROUP);
}
