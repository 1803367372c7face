#include "runner/suite/report/result.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "runner/suite/ctest/verdict.h"
#include "runner/suite/process/capture.h"

// The shell, env and the dynamic loader exit with these when they cannot start a program.
#define STATUS_CANNOT_EXECUTE 126
#define STATUS_NOT_FOUND 127

const char *const outcome_names[OUTCOME_COUNT] = {"not_run", "passed", "flaky", "xfailed",
                                                  "skipped", "failed", "error"};
const char *const cause_names[CAUSE_COUNT] = {
    "",        "requirement", "expect",  "source",  "build",   "start",
    "exit",    "signal",      "timeout", "xpass",   "stopped", "lost",
    "harness", "missing",     "output",  "fixture", "disabled"};

// The outcome of one attempt, before retries and xfail are considered.
typedef struct {
    Outcome outcome;
    Cause cause;
    char reason[1024];
} Judgement;

static void judge_exit(int status, const char *text, Judgement *judgement) {
    bool unstarted = status == STATUS_CANNOT_EXECUTE || status == STATUS_NOT_FOUND;
    judgement->cause = status == EXIT_OK ? CAUSE_NONE : unstarted ? CAUSE_START : CAUSE_EXIT;
    judgement->outcome = status == EXIT_OK                   ? OUTCOME_PASSED
                         : status == EXIT_SKIP               ? OUTCOME_SKIPPED
                         : status == EXIT_ERROR || unstarted ? OUTCOME_ERROR
                                                             : OUTCOME_FAILED;
    char said[300] = "";
    if (judgement->outcome == OUTCOME_SKIPPED || judgement->outcome == OUTCOME_ERROR)
        last_line(text, said, sizeof said);
    LINE_SET(judgement->reason, "exit status %d%s%s", status, *said ? ": " : "", said);
}

static Judgement judge_as_ctest(const Case *test, AttemptEnd attempt, const char *text) {
    CtestVerdict verdict = ctest_verdict(test, attempt.code, attempt.matches);
    Judgement judgement = {0};
    judge_exit((int)verdict.status, "", &judgement);
    if (verdict.by_output && verdict.status != EXIT_OK)
        judgement.cause = CAUSE_OUTPUT;
    char said[300] = "";
    if (verdict.status == EXIT_SKIP && !verdict.by_output)
        last_line(text, said, sizeof said);
    LINE_SET(judgement.reason, "%s%s%s", verdict.reason, *said ? ": " : "", said);
    return judgement;
}

static Judgement judge_process(const Result *result, AttemptEnd attempt, const char *text) {
    Judgement judgement = {.outcome = OUTCOME_FAILED};
    switch (attempt.ending) {
    case ENDED_EXIT:
        if (result->test->ctest)
            return judge_as_ctest(result->test, attempt, text);
        judge_exit(attempt.code, text, &judgement);
        return judgement;
    case ENDED_SIGNAL:
        judgement.cause = CAUSE_SIGNAL;
        LINE_SET(judgement.reason, "killed by signal %d (%s)", attempt.code,
                 strsignal(attempt.code));
        return judgement;
    case ENDED_TIMEOUT:
        judgement.cause = CAUSE_TIMEOUT;
        if (attempt.matches.changed_timeout)
            LINE_SET(judgement.reason, "timed out by its TIMEOUT_AFTER_MATCH");
        else
            LINE_SET(judgement.reason, "timed out after %g s", result->timeout);
        return judgement;
    case ENDED_INTERRUPTED:
        return (Judgement){OUTCOME_ERROR, CAUSE_STOPPED, "interrupted before it ended"};
    case ENDED_UNSTARTED:
        judgement = (Judgement){.outcome = OUTCOME_ERROR, .cause = CAUSE_START};
        LINE_SET(judgement.reason, "%s", text);
        return judgement;
    default:
        return (Judgement){OUTCOME_ERROR, CAUSE_LOST,
                           "lost: its processes outlived SIGKILL, or the one that watched them "
                           "died"};
    }
}

static Judgement judge(const Result *result, const AttemptReport *report) {
    Judgement judgement = {0};
    if (report->end.ending == ENDED_REPORTED) {
        judge_exit(report->end.code, "", &judgement);
        judgement.cause = judgement.cause ? CAUSE_HARNESS : CAUSE_NONE;
        LINE_SET(judgement.reason, "%s", *report->note ? report->note : "passed");
        return judgement;
    }
    judgement = judge_process(result, report->end, text_string(&report->text));
    if (*report->note)
        LINE_SET(judgement.reason, "%s, %s", judgement.reason, report->note);
    return judgement;
}

void result_set(Result *result, Outcome outcome, Cause cause, const char *format, ...) {
    char line[2048];
    va_list values;
    va_start(values, format);
    line_vformat(line, sizeof line, format, values);
    va_end(values);
    free(result->reason);
    result->reason = *line ? xstrdup(line) : NULL;
    result->outcome = outcome;
    result->cause = cause;
}

// "xfail" says that the test fails. It does not say that the test hangs, or that its set-up fails.
static bool can_be_expected(AttemptEnd end) {
    return end.ending != ENDED_TIMEOUT && !end.before_test && !end.after_test;
}

// Applies "xfail", and returns whether that decided the outcome.
static bool conclude_xfail(Result *result, const Judgement *judgement) {
    AttemptEnd end = result->attempts[result->attempt_count - 1].attempt;
    if (judgement->outcome == OUTCOME_PASSED)
        result_set(result, OUTCOME_FAILED, CAUSE_XPASS,
                   "passed, but \"xfail\" (%.300s) says that it fails here", result->test->xfail);
    else if (judgement->outcome == OUTCOME_FAILED && can_be_expected(end))
        result_set(result, OUTCOME_XFAILED, judgement->cause, "%s, as \"xfail\" (%.300s) expects",
                   judgement->reason, result->test->xfail);
    else
        return false;
    return true;
}

static void conclude(Result *result, const Judgement *judgement) {
    const AttemptRecord *first = &result->attempts[0];
    bool retried = result->attempt_count > 1;
    if (result->must_fail && conclude_xfail(result, judgement))
        return;
    if (judgement->outcome == OUTCOME_PASSED && retried)
        result_set(result, OUTCOME_FLAKY, first->cause, "passed on attempt %zu; at first: %s",
                   result->attempt_count, first->reason);
    else if (judgement->outcome == OUTCOME_PASSED)
        result->outcome = OUTCOME_PASSED;
    else if (judgement->outcome == OUTCOME_SKIPPED && retried)
        result_set(result, OUTCOME_FAILED, first->cause, "%s; a retry skipped itself",
                   first->reason);
    else if (retried)
        result_set(result, judgement->outcome, judgement->cause, "%s, on attempt %zu",
                   judgement->reason, result->attempt_count);
    else
        result_set(result, judgement->outcome, judgement->cause, "%s", judgement->reason);
}

bool result_add_attempt(Result *result, const AttemptReport *report, StoredOutput output) {
    Judgement judgement = judge(result, report);
    result->attempts =
        xreallocarray(result->attempts, result->attempt_count + 1, sizeof(AttemptRecord));
    result->attempts[result->attempt_count++] =
        (AttemptRecord){report->end, judgement.cause, xstrdup(judgement.reason), output};
    if (result->audited)
        return false;
    conclude(result, &judgement);
    // What went wrong after a test may be another test's doing, which a retry would leave out.
    return judgement.outcome == OUTCOME_FAILED && !result->must_fail && !report->end.after_test;
}

void result_refuse_gate_skip(Result *result) {
    if (result->outcome == OUTCOME_SKIPPED && result->cause == CAUSE_REQUIREMENT)
        result_set(result, OUTCOME_ERROR, CAUSE_REQUIREMENT,
                   "the plan gives it to this lane, whose machine would skip it: %s",
                   result->reason);
}

void result_free(Result *result) {
    json_decref(result->lane_gpus);
    for (size_t i = 0; i < result->attempt_count; i++)
        free(result->attempts[i].reason);
    free(result->attempts);
    free(result->reason);
}

bool result_is_bad(const Result *result) {
    return result->outcome == OUTCOME_FAILED || result->outcome == OUTCOME_ERROR;
}

bool result_had_to_fail(const Result *result) {
    return result->outcome == OUTCOME_XFAILED ||
           ((result->outcome == OUTCOME_PASSED || result->outcome == OUTCOME_FLAKY) &&
            ctest_has(result->test, "WILL_FAIL"));
}

bool result_is_stale(const Result *result) {
    return result->audited && result->attempt_count && result->attempts[0].cause == CAUSE_NONE;
}

double result_seconds(const Result *result) {
    double seconds = 0;
    for (size_t i = 0; i < result->attempt_count; i++)
        seconds += result->attempts[i].attempt.seconds;
    return seconds;
}
