// Runs a case once, and supervises it until the last of its processes has ended.
#pragma once

#include "runner/suite/ctest/output.h"
#include "runner/suite/process/launch.h"

typedef enum {
    ENDED_EXIT,        // `code` is the exit status
    ENDED_SIGNAL,      // `code` is the signal
    ENDED_TIMEOUT,     // it was ended at its time-out
    ENDED_INTERRUPTED, // it was ended because the run stops
    ENDED_UNSTARTED,   // the text is the reason, not output
    ENDED_LOST,        // its processes survived SIGKILL, or its reaper died
    ENDED_REPORTED, // one test of a program; `code` is the exit status that stands for its result
} Ending;

// It is packed because a reaper sends it whole, and padding would be uninitialised bytes.
typedef struct __attribute__((packed)) {
    Ending ending;
    int code;
    double seconds;
    bool leaked;  // it ended by itself, and left processes that had to be ended
    bool lingers; // a CTest test left processes, such as a fixture's server, and they still run
    // For one test of a program: something else failed, such as a set-up or a tear-down.
    bool before_test;
    bool after_test;
    CtestMatches matches;
} AttemptEnd;

typedef struct {
    AttemptEnd end;
    char note[400]; // for ENDED_REPORTED the reason, else an addition to it; or ""
    Text text;
} AttemptReport;

// Takes a program's output as it comes. If `read` returns true, the time-out starts anew.
typedef struct {
    bool (*read)(void *context, const char *bytes, size_t length);
    void *context;
} OutputReader;

typedef struct {
    double timeout; // 0: none
    double grace;   // between TERM and KILL
    size_t output_limit;
} Limits;

// A process that does nothing but run attempts, one at a time.
typedef struct {
    int control;     // a byte here interrupts the attempt; end of file kills it at once
    int child_ended; // a signalfd
    int kill_pipe[2];
} Supervisor;

// Takes over the calling process's signals, standard input and orphans. On failure it sets errno.
bool supervisor_start(Supervisor *supervisor, int control);
// Runs the case and waits for it. `text` gets its printable output; with a `reader`, only what it
// printed after it was told to end.
AttemptEnd supervisor_attempt(const Supervisor *supervisor, const Launch *launch, Limits limits,
                              const OutputReader *reader, Text *text);
// After an attempt that lingers: waits until its processes end, or ends them when `control` closes.
void supervisor_outlast(const Supervisor *supervisor);
