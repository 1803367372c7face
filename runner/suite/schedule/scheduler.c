#include "runner/suite/schedule/scheduler.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "core/util/alloc.h"
#include "host/os/clock.h"
#include "runner/suite/ctest/start_order.h"
#include "runner/suite/gating/build_filter.h"
#include "runner/suite/gating/eligibility.h"
#include "runner/suite/process/stop_signals.h"
#include "runner/suite/schedule/batches.h"
#include "runner/suite/schedule/case_reaper.h"
#include "runner/suite/schedule/placement.h"

#define WORKER_EXIT_SECONDS 10.0
#define SAME_SIGNAL_SECONDS 0.5 // timeout(1) signals a process, and then its group

// A slot is one job of -j. It holds a batch (batches.h) until all its cases have finished. Most
// batches are one case.
typedef struct {
    const Result *placed; // the case that the GPUs were taken for
    Result *result;       // the first that has not finished; NULL: the slot is free
    double started;
} Slot;

typedef struct {
    Run *run;
    Console *console;
    EligibilityCache *eligibility;
    GpuMemory *memory;
    Placement *placement;
    StartOrder *order; // holds CTest's tests back from the placement; NULL for other cases
    GpuNeed *needs;    // of each case
    RunHealth health;
    CaseReapers reapers;
    Slot *slots;           // one for each reaper
    struct pollfd *events; // the signals, then one for each slot
    size_t running;
    bool failing_fast;
    double started;
    double signalled_at;
} Scheduler;

static bool is_stopping(const Scheduler *scheduler) {
    return scheduler->failing_fast || scheduler->run->signal;
}

static void finish_case(Scheduler *scheduler, Result *result, const char *output) {
    Run *run = scheduler->run;
    result->finished = true;
    run->counts[result->outcome]++;
    scheduler->failing_fast |= run->settings.fail_fast && result_is_bad(result);
    console_case(scheduler->console, result, output, false);
}

// Gives the case an outcome if it is not to run, and returns the GPUs that it needs if it does.
static GpuNeed decide_case(Scheduler *scheduler, BuildFilter *filter, Result *result) {
    const RunSettings *settings = &scheduler->run->settings;
    const Case *test = result->test;
    Eligibility eligibility = eligibility_of(scheduler->eligibility, test);
    Error error;
    if (ctest_has(test, "DISABLED"))
        result_set(result, OUTCOME_SKIPPED, CAUSE_DISABLED, DISABLED_REASON);
    else if (eligibility.kind != DECISION_RUN)
        result_set(result, eligibility.kind == DECISION_SKIP ? OUTCOME_SKIPPED : OUTCOME_ERROR,
                   eligibility.reason == test->unlisted ? CAUSE_HARNESS : CAUSE_REQUIREMENT, "%s",
                   eligibility.reason);
    else if (!eligibility.ungated &&
             !build_filter_gpus(filter, eligibility_view(scheduler->eligibility, test), test,
                                &eligibility.need, &error))
        result_set(result, OUTCOME_ERROR, CAUSE_BUILD, "%s", error.message);
    result->reads_free_memory = eligibility.reads_free_memory;
    if (settings->lane)
        result_refuse_gate_skip(result);
    result->audited = settings->audit && result->outcome == OUTCOME_SKIPPED &&
                      result->cause == CAUSE_REQUIREMENT && !test->unlisted;
    return eligibility.need;
}

static void enqueue_cases(Scheduler *scheduler) {
    Run *run = scheduler->run;
    BuildFilter *filter = build_filter_new(run->manifest);
    Batches batches = {0};
    for (size_t i = 0; i < run->count; i++) {
        Result *result = &run->results[i];
        scheduler->needs[i] = decide_case(scheduler, filter, result);
        if (result->outcome != OUTCOME_NOT_RUN && !result->audited)
            finish_case(scheduler, result, "");
        else if (!scheduler->order && !batches_join(&batches, run, i))
            placement_enqueue(scheduler->placement, i, scheduler->needs[i]);
    }
    batches_free(&batches);
    build_filter_free(filter);
}

static void free_slot(Scheduler *scheduler, size_t slot) {
    const Result *placed = scheduler->slots[slot].placed;
    size_t index = (size_t)(placed - scheduler->run->results);
    placement_release(scheduler->placement, index, placed->gpus);
    if (scheduler->order)
        start_order_end(scheduler->order, index, result_is_bad(placed));
    scheduler->slots[slot].result = NULL;
    scheduler->events[slot + 1].fd = -1;
    scheduler->running--;
}

// Makes an error of each case that is left in the slot, and frees the slot. A case that only
// --audit would have run stays skipped if its GPU is lost.
static void refuse_batch(Scheduler *scheduler, size_t slot, Cause cause, const char *reason) {
    for (Result *result = scheduler->slots[slot].result; result; result = result->next_in_batch) {
        if (result->finished)
            continue;
        if (!result->audited || cause != CAUSE_LOST)
            result_set(result, OUTCOME_ERROR, cause, "%s", reason);
        finish_case(scheduler, result, "");
    }
    free_slot(scheduler, slot);
}

static void refuse_batch_after_loss(Scheduler *scheduler, size_t slot) {
    char reason[sizeof scheduler->health.reason + 16];
    LINE_SET(reason, "not run: %s", scheduler->health.reason);
    refuse_batch(scheduler, slot, CAUSE_LOST, reason);
}

// The first signal sends the cases SIGTERM. A later one kills them without the grace period.
static void handle_signal(Scheduler *scheduler) {
    int number = stop_signals_read(scheduler->events[0].fd);
    bool first = !scheduler->run->signal;
    bool repeated =
        number != SIGPIPE && monotonic_seconds() - scheduler->signalled_at > SAME_SIGNAL_SECONDS;
    if (!number || !(first || repeated))
        return;
    if (first) {
        scheduler->run->signal = number;
        scheduler->signalled_at = monotonic_seconds();
    }
    for (size_t slot = 0; slot < scheduler->reapers.count; slot++) {
        if (!scheduler->slots[slot].result)
            continue;
        if (first)
            reaper_interrupt(&scheduler->reapers.items[slot]);
        else
            reaper_kill_case(&scheduler->reapers.items[slot]);
    }
}

static void start_attempt(Scheduler *scheduler, size_t slot, const Result *result) {
    Run *run = scheduler->run;
    size_t count = 0;
    size_t *indices = batch_next_process(run, result, &count);
    AttemptRequest request = {.case_count = count,
                              .fail_fast = run->settings.fail_fast,
                              .gpus = result->gpus,
                              .attempt = (int)result->attempt_count + 1,
                              .limits = run->settings.limits};
    request.limits.timeout = result->timeout;
    if (reaper_start_attempt(&scheduler->reapers, slot, &request, indices)) {
        scheduler->events[slot + 1].fd = scheduler->reapers.items[slot].socket;
    } else {
        char reason[200];
        LINE_SET(reason, "cannot start a process: %s; try a lower -j", strerror(errno));
        refuse_batch(scheduler, slot, CAUSE_START, reason);
    }
    free(indices);
}

// The placement also hands over the cases that can get no GPU, which become errors here.
static void start_batch(Scheduler *scheduler, size_t slot, Result *first) {
    scheduler->slots[slot] = (Slot){first, first, monotonic_seconds()};
    scheduler->running++;
    bool waited_for_memory_in_vain = first->outcome == OUTCOME_ERROR;
    if (waited_for_memory_in_vain) {
        char *reason = xstrdup(first->reason);
        refuse_batch(scheduler, slot, first->cause, reason);
        free(reason);
        handle_signal(scheduler); // a signal may be what ended the wait
        return;
    }
    if (scheduler->health.gone && !first->gpus && case_asks_about_machine(first->test)) {
        refuse_batch_after_loss(scheduler, slot);
        return;
    }
    Decision xfail = {.kind = DECISION_SKIP};
    if (!first->audited)
        decide_xfail(scheduler->eligibility, first->test, first->gpus, &xfail);
    for (Result *result = first; result; result = result->next_in_batch) {
        result->gpus = first->gpus;
        result->must_fail = xfail.kind == DECISION_RUN;
    }
    if (xfail.kind == DECISION_ERROR)
        refuse_batch(scheduler, slot, CAUSE_REQUIREMENT, xfail.reason);
    else
        start_attempt(scheduler, slot, first);
}

// Passes the next case that the order admits to the placement, and returns whether there was one.
// A case that will not run takes its turn too, so that those after it still follow those before it.
static bool admit_case(Scheduler *scheduler) {
    size_t index = 0;
    if (!scheduler->order || !start_order_admit(scheduler->order, scheduler->running, &index))
        return false;
    Result *result = &scheduler->run->results[index];
    const char *setup = start_order_failed_setup(scheduler->order, index);
    if (setup && result->outcome == OUTCOME_NOT_RUN) {
        result_set(result, OUTCOME_ERROR, CAUSE_FIXTURE, "not run: its set-up '%.200s' failed",
                   setup);
        finish_case(scheduler, result, "");
    }
    if (!result->finished)
        placement_enqueue(scheduler->placement, index, scheduler->needs[index]);
    else
        start_order_end(scheduler->order, index, result_is_bad(result));
    return true;
}

static bool take_case(Scheduler *scheduler, size_t *index, GpuSet *gpus) {
    while (!placement_take(scheduler->placement, index, gpus)) {
        if (!admit_case(scheduler) || is_stopping(scheduler))
            return false;
    }
    return true;
}

static bool has_free_job(const Scheduler *scheduler) {
    return scheduler->running < scheduler->reapers.count &&
           (!scheduler->order || start_order_has_job(scheduler->order, scheduler->running));
}

static void fill_slots(Scheduler *scheduler) {
    size_t slot = 0;
    size_t index = 0;
    GpuSet gpus = 0;
    while (!is_stopping(scheduler) && has_free_job(scheduler) &&
           take_case(scheduler, &index, &gpus)) {
        while (scheduler->slots[slot].result)
            slot++;
        scheduler->run->results[index].gpus = gpus;
        start_batch(scheduler, slot, &scheduler->run->results[index]);
    }
}

// A lost GPU can make a case end in any way but a plain pass.
static void check_health_after(Scheduler *scheduler, const Result *result) {
    bool passed_plainly = result->outcome == OUTCOME_PASSED && !result_had_to_fail(result);
    if (passed_plainly || !case_asks_about_machine(result->test))
        return;
    run_health_check(&scheduler->health, scheduler->run, scheduler->console, false);
    placement_remove_gpus(scheduler->placement, scheduler->health.gone);
}

static bool may_retry(const Scheduler *scheduler, const Result *result) {
    return !scheduler->run->signal && !(result->gpus & scheduler->health.gone);
}

static void end_case(Scheduler *scheduler, Result *result, const char *output) {
    result->ended_at = unix_seconds();
    finish_case(scheduler, result, output);
    check_health_after(scheduler, result);
}

static void record_attempt(Scheduler *scheduler, Result *result, AttemptReport *report) {
    Run *run = scheduler->run;
    // A service manager signals the cases along with the runner, which is not their failure.
    if (report->end.ending == ENDED_SIGNAL && report->end.code == run->signal)
        report->end.ending = ENDED_INTERRUPTED;
    bool is_output = report->end.ending != ENDED_UNSTARTED;
    const char *output = is_output ? text_string(&report->text) : "";
    StoredOutput kept = {0};
    if (is_output && run->settings.keep_output)
        kept = output_store_put(&run->outputs, &report->text);
    bool retry = result_add_attempt(result, report, kept) &&
                 result->attempt_count <= (size_t)run->settings.retries;
    if (retry)
        check_health_after(scheduler, result);
    if (retry && may_retry(scheduler, result))
        console_case(scheduler->console, result, output, true);
    else
        end_case(scheduler, result, output);
}

// After a process has ended, starts another for the retries and for the tests that it did not
// reach.
static void continue_batch(Scheduler *scheduler, size_t slot) {
    Result *next = NULL;
    for (Result *result = scheduler->slots[slot].result; result; result = result->next_in_batch) {
        if (!result->finished && result->attempt_count && !may_retry(scheduler, result))
            end_case(scheduler, result, "");
        if (!next && !result->finished && (result->attempt_count || !is_stopping(scheduler)))
            next = result;
    }
    if (!next) {
        free_slot(scheduler, slot);
        return;
    }
    scheduler->slots[slot].result = next;
    if (next->gpus & scheduler->health.gone)
        refuse_batch_after_loss(scheduler, slot);
    else
        start_attempt(scheduler, slot, next);
}

// The death of a reaper is blamed on the first case that it had not finished.
static void receive_answer(Scheduler *scheduler, size_t slot) {
    Slot *held = &scheduler->slots[slot];
    ReaperAnswer answer = reaper_receive(&scheduler->reapers, slot);
    if (answer.index != NO_CASE)
        record_attempt(scheduler, &scheduler->run->results[answer.index], &answer.report);
    else if (answer.report.end.ending == ENDED_LOST && !held->result->finished)
        record_attempt(scheduler, held->result, &answer.report);
    text_free(&answer.report.text);
    while (held->result->finished && held->result->next_in_batch) {
        held->result = held->result->next_in_batch;
        held->started = monotonic_seconds();
    }
    if (answer.is_last)
        continue_batch(scheduler, slot);
}

static Activity current_activity(const Scheduler *scheduler) {
    double now = monotonic_seconds();
    Activity activity = {.running = scheduler->running, .run_seconds = now - scheduler->started};
    for (size_t i = 0; i < scheduler->reapers.count; i++) {
        const Slot *slot = &scheduler->slots[i];
        if (slot->result && now - slot->started >= activity.oldest_seconds) {
            activity.oldest = slot->result;
            activity.oldest_seconds = now - slot->started;
        }
    }
    return activity;
}

static void await_events(Scheduler *scheduler) {
    int milliseconds =
        console_progress(scheduler->console, scheduler->run, current_activity(scheduler));
    // poll refuses more entries than the process may open files, even unused ones.
    size_t slots = scheduler->reapers.count;
    while (slots > 0 && !scheduler->slots[slots - 1].result)
        slots--;
    if (poll(scheduler->events, slots + 1, milliseconds) <= 0)
        return;
    if (scheduler->events[0].revents)
        handle_signal(scheduler);
    for (size_t slot = 0; slot < slots; slot++) {
        if (scheduler->events[slot + 1].revents)
            receive_answer(scheduler, slot);
    }
}

// Counts the cases that a signal or --fail-fast kept from starting.
static void finish_unstarted(Run *run) {
    for (size_t i = 0; i < run->count; i++) {
        Result *result = &run->results[i];
        if (result->outcome == OUTCOME_NOT_RUN) {
            result_set(result, OUTCOME_NOT_RUN, CAUSE_STOPPED, "not run: %s",
                       run->signal ? "a signal stopped the run" : "--fail-fast stopped the run");
            run->counts[OUTCOME_NOT_RUN]++;
        } else if (result->outcome == OUTCOME_SKIPPED && result->audited &&
                   !result->attempt_count) {
            run->counts[OUTCOME_SKIPPED]++;
        }
    }
}

// On an exclusive GPU, a probe worker that is still ending would fail the first case.
static void await_probe_workers(const View *view) {
    bool exclusive = false;
    for (size_t i = 0; i < view->count; i++)
        exclusive |= view->gpus[i]->facts.compute_mode == COMPUTE_EXCLUSIVE;
    workers_await(exclusive ? WORKER_EXIT_SECONDS : 0);
}

static Scheduler scheduler_new(Run *run, const Source *source, Console *console, RunHealth health) {
    size_t jobs = MIN((size_t)run->settings.jobs, run->count);
    Scheduler scheduler = {
        .run = run,
        .console = console,
        .health = health,
        .eligibility = eligibility_cache_new(run->manifest, source),
        .reapers = {run->manifest, run->view, xcalloc(jobs, sizeof(CaseReaper)), .count = jobs},
        .order = start_order_new(run->manifest, (size_t)run->settings.jobs),
        .needs = xcalloc(run->count, sizeof(GpuNeed)),
        .slots = xcalloc(jobs, sizeof(Slot)),
        .events = xcalloc(jobs + 1, sizeof(struct pollfd)),
        .started = monotonic_seconds(),
    };
    if (source)
        await_probe_workers(run->view);
    int signals = stop_signals_open();
    for (size_t i = 0; i <= jobs; i++)
        scheduler.events[i] = (struct pollfd){.fd = i ? -1 : signals, .events = POLLIN};
    // A signal must not wait for a check on a hung driver.
    scheduler.health.probing.cancel_fd = signals;
    scheduler.memory = gpu_memory_new(run, scheduler.eligibility, source, signals);
    scheduler.placement =
        placement_new(run->count, (int)run->settings.jobs_per_gpu, scheduler.memory);
    return scheduler;
}

static void scheduler_free(Scheduler *scheduler) {
    reapers_stop(&scheduler->reapers);
    close(scheduler->events[0].fd);
    free(scheduler->events);
    free(scheduler->slots);
    free(scheduler->reapers.items);
    free(scheduler->needs);
    start_order_free(scheduler->order);
    placement_free(scheduler->placement);
    gpu_memory_free(scheduler->memory);
    eligibility_cache_free(scheduler->eligibility);
}

void schedule_cases(Run *run, const Source *source, Console *console, RunHealth health) {
    Scheduler scheduler = scheduler_new(run, source, console, health);
    enqueue_cases(&scheduler);
    handle_signal(&scheduler);
    fill_slots(&scheduler);
    while (scheduler.running) {
        await_events(&scheduler);
        fill_slots(&scheduler);
    }
    if (!run->signal)
        run_health_check(&scheduler.health, run, console, true);
    handle_signal(&scheduler);
    finish_unstarted(run);
    run->seconds = monotonic_seconds() - scheduler.started;
    scheduler_free(&scheduler);
}

void mark_cases_as_errors(Run *run, Cause cause, const char *reason) {
    LINE_SET(run->problem, "%s", reason);
    for (size_t i = 0; i < run->count; i++)
        result_set(&run->results[i], OUTCOME_ERROR, cause, "%s", reason);
    run->counts[OUTCOME_ERROR] = run->count;
}
