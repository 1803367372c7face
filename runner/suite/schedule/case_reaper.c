#include "runner/suite/schedule/case_reaper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/util/alloc.h"
#include "runner/suite/harness/test_process.h"

enum {
    MESSAGE_REQUEST = 'o', // an AttemptRequest follows, and then the indices of its cases
    MESSAGE_INTERRUPT = 'i',
};

static bool send_parts(int socket, const void *first, size_t first_size, const void *second,
                       size_t second_size) {
    Text message = {0};
    text_append_bytes(&message, first, first_size);
    text_append_bytes(&message, second, second_size);
    size_t done = 0;
    for (ssize_t sent = 0; done < message.length; done += (size_t)sent) {
        sent = TEMP_FAILURE_RETRY(
            send(socket, message.data + done, message.length - done, MSG_NOSIGNAL));
        if (sent <= 0)
            break;
    }
    text_free(&message);
    return done == first_size + second_size;
}

static bool receive_all(int socket, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(socket, (char *)bytes + done, size - done));
        if (length <= 0)
            return false;
        done += (size_t)length;
    }
    return true;
}

// The bytes of the report's text follow the answer.
static bool send_answer(int socket, size_t index, bool is_last, const AttemptReport *report) {
    ReaperAnswer answer;
    memset(&answer, 0, sizeof answer); // an initialiser or a copy may leave the padding unset
    answer.index = index;
    answer.is_last = is_last;
    answer.report.end = report->end;
    memcpy(answer.report.note, report->note, sizeof report->note);
    answer.report.text.length = report->text.length;
    return send_parts(socket, &answer, sizeof answer, report->text.data, report->text.length);
}

static void send_test_result(void *socket, size_t index, const AttemptReport *report) {
    send_answer(*(const int *)socket, index, false, report);
}

static Launch prepare(const CaseReapers *reapers, const AttemptRequest *request,
                      const TestList *tests) {
    const Manifest *manifest = reapers->manifest;
    const Case *first = &manifest->cases[tests->indices[0]];
    if (request->purpose != PURPOSE_RUN)
        return launch_listing(manifest, first, request->purpose == PURPOSE_LIST_AGAIN);
    Text mask = {0};
    // A profile's GPUs do not exist, and naming them would hide those that do.
    bool real = request->gpus && reapers->view->snapshot->source != SOURCE_PROFILE;
    for (GpuSet rest = real ? request->gpus : 0; rest; rest = gpu_set_rest(rest))
        text_printf(&mask, "%s%s", mask.length ? "," : "",
                    reapers->view->gpus[gpu_set_first(rest)]->facts.uuid);
    Launch launch = first->test_name ? launch_tests(tests, mask.data, request->attempt)
                                     : launch_prepare(manifest, first, mask.data, request->attempt);
    text_free(&mask);
    return launch;
}

// Returns whether the reaper can take another request.
static bool run_attempt(const CaseReapers *reapers, const Supervisor *supervisor,
                        const AttemptRequest *request, const size_t *indices) {
    int socket = supervisor->control;
    TestList tests = {reapers->manifest, indices, request->case_count, request->fail_fast};
    Launch launch = prepare(reapers, request, &tests);
    bool has_tests = reapers->manifest->cases[indices[0]].test_name != NULL;
    AttemptReport report = {0};
    report.end = has_tests
                     ? test_process_run(supervisor, &launch, request->limits, &tests,
                                        (ResultSink){send_test_result, &socket})
                     : supervisor_attempt(supervisor, &launch, request->limits, NULL, &report.text);
    bool sent = send_answer(socket, has_tests ? NO_CASE : indices[0], true, &report);
    text_free(&report.text);
    launch_free(&launch);
    if (report.end.lingers)
        supervisor_outlast(supervisor);
    return sent && !report.end.lingers;
}

static bool serve_request(const CaseReapers *reapers, const Supervisor *supervisor) {
    AttemptRequest request;
    if (!receive_all(supervisor->control, &request, sizeof request))
        return false;
    size_t *indices = xcalloc(request.case_count, sizeof *indices);
    bool good = receive_all(supervisor->control, indices, request.case_count * sizeof *indices) &&
                run_attempt(reapers, supervisor, &request, indices);
    free(indices);
    return good;
}

__attribute__((noreturn)) static void serve(const CaseReapers *reapers, int socket) {
    // If the sockets to other reapers stayed open here, they would not notice the runner's death.
    for (size_t i = 0; i < reapers->count; i++) {
        if (reapers->items[i].pid)
            close(reapers->items[i].socket);
    }
    for (size_t i = 0; i < reapers->retired_count; i++)
        close(reapers->retired[i].socket);
    // A name other than gpucap lets it survive `killall -9 gpucap` and end the case's processes.
    prctl(PR_SET_NAME, "case-keeper");
    Supervisor supervisor;
    bool going = supervisor_start(&supervisor, socket);
    char message = 0;
    while (going && receive_all(socket, &message, 1)) {
        if (message == MESSAGE_REQUEST)
            going = serve_request(reapers, &supervisor);
    }
    _exit(0);
}

static bool start_reaper(CaseReapers *reapers, CaseReaper *reaper) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = fork();
    int code = errno;
    if (pid == 0) {
        close(ends[0]);
        serve(reapers, ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        *reaper = (CaseReaper){pid, ends[0]};
    else
        close(ends[0]);
    errno = code;
    return pid > 0;
}

static void reaper_stop(CaseReaper *reaper) {
    if (!reaper->pid)
        return;
    close(reaper->socket);
    TEMP_FAILURE_RETRY(waitpid(reaper->pid, NULL, 0));
    *reaper = (CaseReaper){0};
}

// Frees the reaper's slot. Those that retired earlier and have ended since are forgotten.
static void retire(CaseReapers *reapers, CaseReaper *reaper) {
    size_t count = 0;
    for (size_t i = 0; i < reapers->retired_count; i++) {
        if (waitpid(reapers->retired[i].pid, NULL, WNOHANG) == 0)
            reapers->retired[count++] = reapers->retired[i];
        else
            close(reapers->retired[i].socket);
    }
    reapers->retired = xreallocarray(reapers->retired, count + 1, sizeof *reaper);
    reapers->retired[count] = *reaper;
    reapers->retired_count = count + 1;
    *reaper = (CaseReaper){0};
}

static bool send_request(const CaseReaper *reaper, const AttemptRequest *request,
                         const size_t *indices) {
    static const char message = MESSAGE_REQUEST;
    Text head = {0};
    text_append_bytes(&head, &message, 1);
    text_append_bytes(&head, request, sizeof *request);
    bool sent = send_parts(reaper->socket, head.data, head.length, indices,
                           request->case_count * sizeof *indices);
    text_free(&head);
    return sent;
}

bool reaper_start_attempt(CaseReapers *reapers, size_t slot, const AttemptRequest *request,
                          const size_t *indices) {
    CaseReaper *reaper = &reapers->items[slot];
    if (reaper->pid && send_request(reaper, request, indices))
        return true;
    reaper_stop(reaper);
    return start_reaper(reapers, reaper) && send_request(reaper, request, indices);
}

ReaperAnswer reaper_receive(CaseReapers *reapers, size_t slot) {
    CaseReaper *reaper = &reapers->items[slot];
    ReaperAnswer answer;
    bool whole = receive_all(reaper->socket, &answer, sizeof answer);
    size_t length = whole ? answer.report.text.length : 0;
    answer.report.text = (Text){xcalloc(length + 1, 1), length, length + 1};
    if (!whole || !receive_all(reaper->socket, answer.report.text.data, length)) {
        text_free(&answer.report.text);
        answer = (ReaperAnswer){NO_CASE, true, {.end.ending = ENDED_LOST}};
    }
    // This reaper may still have processes, which would be blamed on the next case, so it is
    // replaced.
    if (answer.is_last && answer.report.end.ending == ENDED_LOST)
        reaper_stop(reaper);
    else if (answer.report.end.lingers)
        retire(reapers, reaper);
    return answer;
}

void reaper_interrupt(const CaseReaper *reaper) {
    static const char message = MESSAGE_INTERRUPT;
    send_parts(reaper->socket, &message, 1, NULL, 0);
}

void reaper_kill_case(const CaseReaper *reaper) {
    shutdown(reaper->socket, SHUT_WR);
}

void reapers_stop(CaseReapers *reapers) {
    for (size_t i = 0; i < reapers->count; i++)
        reaper_stop(&reapers->items[i]);
    for (size_t i = 0; i < reapers->retired_count; i++)
        reaper_stop(&reapers->retired[i]);
    free(reapers->retired);
}
