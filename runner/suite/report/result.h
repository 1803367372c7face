// Turns the attempts of one case into its outcome.
#pragma once

#include "runner/suite/process/attempt.h"
#include "runner/suite/process/gpu_set.h"
#include "runner/suite/report/output_store.h"

typedef enum {
    OUTCOME_NOT_RUN, // the run stopped first
    OUTCOME_PASSED,
    OUTCOME_FLAKY,
    OUTCOME_XFAILED,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
    OUTCOME_ERROR,
    OUTCOME_COUNT
} Outcome;

typedef enum {
    CAUSE_NONE,
    CAUSE_REQUIREMENT,
    CAUSE_EXPECT,
    CAUSE_SOURCE,
    CAUSE_BUILD,
    CAUSE_START,
    CAUSE_EXIT,
    CAUSE_SIGNAL,
    CAUSE_TIMEOUT,
    CAUSE_XPASS,
    CAUSE_STOPPED,
    CAUSE_LOST,
    CAUSE_HARNESS,
    CAUSE_MISSING, // a merge found no result for it
    CAUSE_OUTPUT,
    CAUSE_FIXTURE,
    CAUSE_DISABLED,
    CAUSE_COUNT
} Cause;

// These are the names that reports use. CAUSE_NONE is "".
extern const char *const outcome_names[OUTCOME_COUNT];
extern const char *const cause_names[CAUSE_COUNT];

typedef struct {
    AttemptEnd attempt;
    Cause cause;
    char *reason; // how it ended
    StoredOutput output;
} AttemptRecord;

typedef struct Result {
    const Case *test;
    Outcome outcome;
    Cause cause;
    char *reason; // one printable line, or NULL for a pass
    double timeout;
    GpuSet gpus;
    bool reads_free_memory; // in its requirement
    bool must_fail;         // its xfail holds on `gpus`
    bool audited;           // it is skipped, and run only to see whether it would pass
    double ended_at;        // the Unix time at which its last attempt ended; 0 until then
    bool near_loss;         // it ended between the last good health check and a failed one
    AttemptRecord *attempts;
    size_t attempt_count;
    bool finished;                // it has been counted, and gets no further attempt
    struct Result *next_in_batch; // the next test that shares its process and its GPUs, or NULL
    const char *lane;             // in a merge: the lane that had it; or NULL
    bool repeats;                 // in a merge: a further run of a fixture, on another lane
    json_t *lane_gpus;            // in a merge: the UUIDs that the lane reported; or NULL
} Result;

void result_free(Result *result);
__attribute__((format(printf, 4, 5))) void result_set(Result *result, Outcome outcome, Cause cause,
                                                      const char *format, ...);
// Records an attempt, and sets the outcome so far. Returns whether another
// attempt could change it.
bool result_add_attempt(Result *result, const AttemptReport *report, StoredOutput output);
// Makes a skip by the case's gate an error. On a lane, no other machine will run the case.
void result_refuse_gate_skip(Result *result);

bool result_is_bad(const Result *result);
// Whether it is good because its program failed, as "xfail" or CTest's WILL_FAIL expects.
bool result_had_to_fail(const Result *result);
// Whether the case is skipped by its gate but passed under --audit.
bool result_is_stale(const Result *result);
double result_seconds(const Result *result);
