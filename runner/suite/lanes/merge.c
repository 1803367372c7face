#include "runner/suite/lanes/merge.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/util/alloc.h"
#include "core/util/json_values.h"
#include "core/util/timestamp.h"
#include "runner/cli/gate.h"
#include "runner/suite/lanes/report_file.h"

typedef struct {
    Result *results;       // of its cases and fixtures
    json_t *index_by_name; // into `results`
    const char *file;      // the report that was taken, or NULL
} MergedLane;

typedef struct {
    const Plan *plan;
    Manifest *manifest; // the run's
    Run *run;
    MergedLane *lanes; // as in the plan
    size_t problem_count;
} Merge;

// The run holds the first problem, and the others are printed.
static void add_problem(Merge *merge, const Error *problem, bool outweighs_failures) {
    if (merge->problem_count++)
        gate_report_error(problem);
    else
        LINE_SET(merge->run->problem, "%s", problem->message);
    merge->run->problem_outweighs_failures |= outweighs_failures;
}

static void add_attempt(Run *run, Result *result, const json_t *object) {
    const json_t *status = json_member(object, "exit_status");
    const json_t *signal = json_member(object, "signal");
    AttemptEnd end = {.ending = status   ? ENDED_EXIT
                                : signal ? ENDED_SIGNAL
                                         : ENDED_LOST,
                      .code = (int)json_integer_value(status ? status : signal),
                      .seconds = json_number_value(json_object_get(object, "seconds")),
                      .leaked = json_is_true(json_object_get(object, "leaked"))};
    Text output = {0};
    if (run->settings.keep_output)
        text_append(&output, json_text(object, "output"));
    result->attempts =
        xreallocarray(result->attempts, result->attempt_count + 1, sizeof(AttemptRecord));
    result->attempts[result->attempt_count++] =
        (AttemptRecord){end, result->cause, xstrdup(json_text(object, "reason")),
                        output_store_put(&run->outputs, &output)};
    text_free(&output);
}

static void copy_result(Merge *merge, const ReportedCase *found, Result *result) {
    Run *run = merge->run;
    const char *reason = json_text(found->object, "reason");
    if (!*reason && found->outcome != OUTCOME_PASSED)
        reason = outcome_names[found->outcome];
    result_set(result, found->outcome, found->cause, "%s", reason);
    result_refuse_gate_skip(result);
    result->near_loss = json_is_true(json_object_get(found->object, "near_loss"));
    json_t *requirement = json_object_get(found->object, "requires");
    merge->manifest->cases[result - run->results].requirement =
        json_string_value(manifest_keep(merge->manifest, json_incref(requirement)));
    const json_t *gpus = json_object_get(found->object, "gpus");
    result->lane_gpus = json_array();
    for (size_t i = 0; json_is_string(json_array_get(gpus, i)); i++)
        json_array_append(result->lane_gpus, json_array_get(gpus, i));
    const json_t *attempts = json_object_get(found->object, "attempts");
    for (size_t i = 0; i < json_array_size(attempts); i++)
        add_attempt(run, result, json_array_get(attempts, i));
}

static bool is_reported(const Result *result) {
    return result->outcome != OUTCOME_NOT_RUN || result->reason;
}

// Counts the outcomes of the lane's cases in `counts`.
static bool read_cases(Merge *merge, ReportFile *report, const Lane *lane, size_t *counts,
                       Error *error) {
    ReportedCase found;
    while (report_file_next(report, &found, error)) {
        if (!found.name)
            return true;
        const MergedLane *merged = &merge->lanes[lane - merge->plan->lanes];
        const json_t *index = json_object_get(merged->index_by_name, found.name);
        Result *result = index ? &merged->results[json_integer_value(index)] : NULL;
        if (!result)
            return fail_fault(error,
                              "%s has '%.200s', which is in neither the \"cases\" nor the "
                              "\"fixtures\" of lane '%.200s'",
                              report->path, found.name, lane->name);
        if (is_reported(result))
            return fail_fault(error, "%s has '%.200s' twice", report->path, found.name);
        copy_result(merge, &found, result);
        counts[result->outcome]++;
    }
    return false;
}

// A lane can go wrong in ways that none of its cases shows, as when it loses a GPU at the end.
static void check_ending(Merge *merge, const Lane *lane, const json_t *head, const size_t *counts) {
    json_int_t status = json_integer_value(json_object_get(head, "exit_status"));
    bool green = status == EXIT_OK || status == EXIT_SKIP;
    bool has_bad_case = counts[OUTCOME_FAILED] || counts[OUTCOME_ERROR];
    Error problem;
    if (*json_text(head, "error"))
        fail_fault(&problem, "%s", json_text(head, "error"));
    else if (!green && (!has_bad_case || (status != EXIT_FAILED && status != EXIT_ERROR)))
        fail_fault(&problem, "it exited with status %lld", (long long)status);
    else if (counts[OUTCOME_NOT_RUN] && !has_bad_case)
        fail_fault(&problem, "it stopped before all of its cases had run");
    else
        return;
    error_prefix(&problem, "lane '%.200s'", lane->name);
    add_problem(merge, &problem,
                status != EXIT_FAILED && (status != EXIT_ERROR || counts[OUTCOME_FAILED]));
}

static void note_lane(Run *run, const Lane *lane, const json_t *head) {
    time_t started_at = 0;
    if (timestamp_parse(json_text(head, "started_at"), &started_at))
        run->started_at = MIN(run->started_at, started_at);
    double seconds = json_number_value(json_object_get(head, "seconds"));
    run->seconds = MAX(run->seconds, seconds);
    json_array_append_new(run->lanes,
                          json_pack("{ss sO sf sO?}", "name", lane->name, "exit_status",
                                    json_object_get(head, "exit_status"), "seconds", seconds,
                                    "machine", json_object_get(head, "machine")));
}

static bool take_report(Merge *merge, ReportFile *report, Error *error) {
    const Plan *plan = merge->plan;
    const json_t *stamp = json_member(report->head, "lane");
    if (!stamp && *json_text(report->head, "error"))
        return fail_fault(error, "%s: %s", report->path, json_text(report->head, "error"));
    if (!stamp)
        return fail_fault(error, "%s is no report of a run with --lane", report->path);
    if (strcmp(json_text(stamp, "plan"), plan->id) != 0)
        return fail_fault(error, "%s is a report of another plan than %s", report->path,
                          plan->path);
    const Lane *lane = plan_find_lane(plan, json_text(stamp, "name"), error);
    if (!lane)
        return error_prefix(error, "%s", report->path);
    const char **taken = &merge->lanes[lane - plan->lanes].file;
    if (*taken)
        return fail_fault(error, "%s and %s are both reports of lane '%.200s'", *taken,
                          report->path, lane->name);
    *taken = report->path;
    note_lane(merge->run, lane, report->head);
    size_t counts[OUTCOME_COUNT] = {0};
    if (!read_cases(merge, report, lane, counts, error))
        return false;
    check_ending(merge, lane, report->head, counts);
    return true;
}

static void mark_missing(Merge *merge, const Lane *lane, const MergedLane *merged) {
    const char *file = merged->file;
    Error problem;
    size_t missing = 0;
    for (size_t i = 0; lane_case_name(lane, i); i++) {
        Result *result = &merged->results[i];
        if (is_reported(result))
            continue;
        if (file)
            fail_fault(&problem, "%s lacks cases of lane '%.200s'", file, lane->name);
        else
            fail_fault(&problem, "lane '%.200s' has no report", lane->name);
        result_set(result, OUTCOME_ERROR, CAUSE_MISSING, "%s", problem.message);
        missing++;
    }
    if (missing)
        add_problem(merge, &problem, true);
}

static void mark_unassigned(Merge *merge, Result *result) {
    const char *name = NULL;
    json_t *reason = NULL;
    json_object_foreach((json_t *)merge->plan->unassigned, name, reason) {
        result_set(result++, OUTCOME_ERROR, CAUSE_MISSING, "no lane can run it; %s",
                   json_string_value(reason));
    }
    Error problem;
    fail_fault(&problem, "%s has cases that are on no lane", merge->plan->path);
    if (json_object_size(merge->plan->unassigned))
        add_problem(merge, &problem, true);
}

static void add_case(Manifest *manifest, const char *name) {
    manifest->cases[manifest->case_count++].name = name;
}

Manifest *merge_manifest(const Plan *plan) {
    const char *suite = json_string_value(json_object_get(plan->document, "manifest"));
    Manifest *manifest = manifest_new(suite ? suite : plan->path);
    size_t most = json_object_size(plan->names);
    for (size_t i = 0; i < plan->lane_count; i++)
        most += json_array_size(plan->lanes[i].fixtures);
    manifest->cases = xcalloc(most, sizeof(Case));
    for (const Lane *lane = plan->lanes; lane < plan->lanes + plan->lane_count; lane++) {
        const char *name = NULL;
        for (size_t i = 0; (name = lane_case_name(lane, i)); i++) {
            if (i >= json_array_size(lane->cases))
                name = json_string_value(
                    manifest_keep(manifest, json_sprintf("%s@%s", name, lane->name)));
            add_case(manifest, name);
        }
    }
    const char *name = NULL;
    json_t *reason = NULL;
    json_object_foreach((json_t *)plan->unassigned, name, reason)
        add_case(manifest, name);
    return manifest;
}

void merge_reports(const Plan *plan, char *const *paths, Manifest *manifest, Run *run) {
    Merge merge = {plan, manifest, run, xcalloc(plan->lane_count, sizeof(MergedLane)), 0};
    run->lanes = json_array();
    Result *next = run->results;
    for (size_t number = 0; number < plan->lane_count; number++) {
        const Lane *lane = &plan->lanes[number];
        merge.lanes[number] = (MergedLane){next, json_object(), NULL};
        for (size_t i = 0; lane_case_name(lane, i); i++, next++) {
            next->lane = lane->name;
            next->repeats = i >= json_array_size(lane->cases);
            json_object_set_new(merge.lanes[number].index_by_name, lane_case_name(lane, i),
                                json_integer((json_int_t)i));
        }
    }
    for (; *paths; paths++) {
        ReportFile report;
        Error problem;
        if (!report_file_open(*paths, &report, &problem) || !take_report(&merge, &report, &problem))
            add_problem(&merge, &problem, true);
        report_file_close(&report);
    }
    for (size_t number = 0; number < plan->lane_count; number++) {
        mark_missing(&merge, &plan->lanes[number], &merge.lanes[number]);
        json_decref(merge.lanes[number].index_by_name);
    }
    mark_unassigned(&merge, next);
    for (size_t i = 0; i < run->count; i++)
        run->counts[run->results[i].outcome]++;
    run_conclude(run);
    free(merge.lanes);
}
