// Holds one run of a suite: its settings, the result of each case, and its exit status.
#pragma once

#include <time.h>

#include "core/snapshot/view.h"
#include "runner/suite/report/result.h"

typedef struct {
    long jobs;
    long jobs_per_gpu; // 0: one, or as many as fit by their "memory"
    long retries;
    long min_run;
    Limits limits; // the time-out is for cases without their own
    bool fail_fast;
    bool audit;
    bool isolate; // each test of a program gets a process of its own
    bool allow_all_skipped;
    bool keep_output; // a report wants it
    json_t *lane;     // {"name", "plan"} if this is one lane of a plan, else NULL
} RunSettings;

typedef struct {
    const Manifest *manifest;
    const View *view; // NULL if the machine was not asked, or did not answer
    RunSettings settings;
    Result *results;
    size_t count;
    size_t counts[OUTCOME_COUNT]; // of the finished cases
    OutputStore outputs;
    time_t started_at;
    double seconds;
    int signal;        // that stopped it, or 0
    char problem[700]; // why the run is an error whatever its cases did, or ""
    bool lost_gpu; // a health check failed, which outweighs the failures that it may have caused
    json_t *lanes; // in a merge: an object for each lane that reported; else NULL
    bool problem_outweighs_failures; // in a merge: a report is missing or cannot be trusted
    int exit_status;
} Run;

typedef struct {
    const Result **results;
    size_t count;
} SkipGroup;

typedef struct {
    SkipGroup *items; // the largest first
    size_t count;
    const Result **skipped;
} SkipGroups;

Run run_start(const Manifest *manifest, RunSettings settings);
// A run without cases, for a report that stands until the real one is written.
Run run_unfinished(const Manifest *manifest);
void run_free(Run *run);
// Sets `problem` and `exit_status`, once every case has finished.
void run_conclude(Run *run);

// Whether the run has a `problem` but no case is an error, so that a report must add one.
bool run_problem_needs_own_case(const Run *run);
// Counts the cases that passed or failed, including flaky and xfailed ones. A fixture counts once.
size_t run_cases_that_ran(const Run *run);
// Appends "3 passed, 1 skipped".
void run_describe_counts(const Run *run, Text *text);
// Appends "GPU 0 (H100), GPU 1 (T4)", or why there is none.
void describe_machine(const View *view, Text *text);

SkipGroups run_group_skips(const Run *run);
void skip_groups_free(SkipGroups *groups);
// Appends the first few names, and how many more there are.
void skip_group_describe(const SkipGroup *group, Text *text);
