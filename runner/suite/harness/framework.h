// Describes a test framework: how its programs list their tests, run some, and tell how each ended.
#pragma once

#include "runner/suite/harness/command_line.h"
#include "runner/suite/process/launch.h"

// gpucap.h starts a failure's message with this when a requirement is an error.
#define GATE_ERROR_MARK "gpucap: "

typedef enum {
    EVENT_NONE,
    EVENT_SUITE,      // a suite's set-up begins; `subject` is the start of its tests' names
    EVENT_START,      // `subject` is the test
    EVENT_FAILURE,    // an assertion failed, in a test or outside; `subject` says where
    EVENT_GATE_ERROR, // that failure came from GPUCAP_REQUIRE; `subject` is the reason
    EVENT_SKIP,       // the reason is `subject`, or else the next line of output
    EVENT_END,        // of the running test
    EVENT_SUMMARY,    // the framework has come to its end
} EventKind;

// What one line of a program's output means.
typedef struct {
    EventKind kind;
    Text subject;
    Text output; // what a reader should see of the line
    int status;  // for EVENT_END: EXIT_OK, EXIT_FAILED or EXIT_SKIP
    double seconds;
} Event;

// What the earlier lines said.
typedef struct {
    char *running; // the test that has started and not ended, or NULL
    int status;    // its result and time, where they come before the line that ends it
    double seconds;
    bool may_skip;          // the next line may give the reason for a skip
    bool may_be_gate_error; // the next line may start with GATE_ERROR_MARK
    long failed_assertions; // in all, where the exit status depends on it
    long failed_tests;      // likewise
} Context;

typedef struct {
    const char *title;
    // If the first list is unclear, the program is asked `again`, for another form.
    void (*ask_for_list)(CommandLine *line, bool again);
    bool (*is_unclear_list)(const char *output);
    // Adds the listed names to the array. Returns whether the exit status is that of a good list.
    bool (*read_list)(const Case *program, const char *output, int status, json_t *names);
    // Finds the line of the output that best tells why it is no list.
    void (*explain_no_list)(const char *output, char *said, size_t size);
    void (*ask_to_run)(CommandLine *line, const char *const *names, size_t count, bool fail_fast);
    void (*read_line)(Context *context, const char *line, Event *event);
    // May be NULL. Whether the program leaves this test out even when asked for it.
    bool (*is_disabled)(const char *name);
    // May be NULL. Whether the framework exits with this status, besides 1, when tests failed.
    bool (*is_failure_status)(const Context *context, int status);
    int all_skipped_status; // of a program whose tests all skipped themselves
    bool reports_crashes;   // it catches the signal, reports the test as failed, and only then dies
} Framework;

extern const Framework framework_gtest;
extern const Framework framework_catch2;

const Framework *framework_of(const Case *test);

// Prepares the program of a case with a harness, so that it lists its tests.
Launch launch_listing(const Manifest *manifest, const Case *program, bool again);

// Some tests of one program, for one process to run.
typedef struct {
    const Manifest *manifest;
    const size_t *indices; // in the manifest
    size_t count;
    bool fail_fast; // the program should stop at its first failure
} TestList;

Launch launch_tests(const TestList *tests, const char *mask, int attempt);
// How many bytes of a command line the test can take up.
size_t test_argument_bytes(const Case *test);
