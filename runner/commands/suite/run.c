// `gpucap run` runs a suite and writes its reports.
#include <fcntl.h>
#include <unistd.h>

#include "runner/cli/gate.h"
#include "runner/cli/source.h"
#include "runner/commands/commands.h"
#include "runner/suite/execution.h"
#include "runner/suite/lanes/lane_selection.h"
#include "runner/suite/load.h"
#include "runner/suite/process/stop_signals.h"
#include "runner/suite/report/reports.h"

#define MOST_JOBS 1024
#define MOST_RETRIES 100
#define MOST_OUTPUT_BYTES (64L << 20)

static bool read_settings(const Arguments *arguments, RunSettings *settings, Error *error) {
    long output_limit = 65536;
    *settings = (RunSettings){.jobs = 1,
                              .limits = {.timeout = 1800, .grace = 3},
                              .fail_fast = arguments_has(arguments, "fail-fast"),
                              .audit = arguments_has(arguments, "audit"),
                              .isolate = arguments_has(arguments, "isolate"),
                              .allow_all_skipped = arguments_has(arguments, "allow-all-skipped")};
    if (arguments_has(arguments, "quiet") && arguments_has(arguments, "verbose"))
        return fail_input(error, "give --quiet or --verbose, not both");
    bool good =
        arguments_integer(arguments, "jobs", 1, MOST_JOBS, &settings->jobs, error) &&
        arguments_integer(arguments, "jobs-per-gpu", 1, MOST_JOBS, &settings->jobs_per_gpu,
                          error) &&
        arguments_integer(arguments, "retries", 0, MOST_RETRIES, &settings->retries, error) &&
        arguments_integer(arguments, "min-run", 0, MANIFEST_MAX_CASES, &settings->min_run, error) &&
        arguments_integer(arguments, "output-limit", 1024, MOST_OUTPUT_BYTES, &output_limit,
                          error) &&
        arguments_seconds(arguments, "timeout", &settings->limits.timeout, error) &&
        arguments_seconds(arguments, "grace", &settings->limits.grace, error);
    settings->limits.output_limit = (size_t)output_limit;
    return good;
}

static int run_and_report(const Arguments *arguments, const Manifest *manifest,
                          RunSettings settings, const Requirement *expected, Error *error) {
    Reports reports;
    if (!reports_open(&reports, arguments, manifest, error))
        return error->status;
    settings.keep_output = reports.count > 0;
    Console console = console_open(reports.uses_stdout ? stderr : stdout,
                                   arguments_has(arguments, "quiet")     ? VERBOSITY_QUIET
                                   : arguments_has(arguments, "verbose") ? VERBOSITY_VERBOSE
                                                                         : VERBOSITY_NORMAL);
    Run run = run_start(manifest, settings);
    Source *source = NULL;
    int status = EXIT_USAGE;
    if (suite_execute(arguments, expected, &run, &console, &source, error)) {
        // Report files are written before the summary, since printing blocks if no one reads it.
        if (reports.uses_stdout)
            console_summary(&console, &run);
        status = reports_write(&reports, &run);
        if (!reports.uses_stdout)
            console_summary(&console, &run);
        fflush(stderr);
        if (run.signal)
            stop_signals_die(run.signal);
    }
    run_free(&run);
    source_free(source);
    return status;
}

// Opens /dev/null for each closed standard stream, so that no report or socket gets its number.
static void fill_standard_descriptors(void) {
    int fd = 0;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

static int run_suite(const Arguments *arguments, Error *error) {
    fill_standard_descriptors();
    RunSettings settings;
    Manifest *manifest = NULL;
    Requirement *expected = NULL;
    bool ready = read_settings(arguments, &settings, error) &&
                 (manifest = suite_load(arguments, error)) &&
                 lane_select(arguments, manifest, &settings.lane, error) &&
                 suite_select(arguments, manifest, error) &&
                 gate_expectation(arguments, manifest->aliases, &expected, error);
    int status =
        ready ? run_and_report(arguments, manifest, settings, expected, error) : (int)error->status;
    json_decref(settings.lane);
    requirement_free(expected);
    manifest_free(manifest);
    return status;
}

static const Option options[] = {
    {"jobs", "N", "run up to N cases at once (default 1)", 'j', false},
    {"jobs-per-gpu", "N",
     "let up to N cases share a GPU (default: 1, or all whose \"memory\" fits)", 0, false},
    SUITE_OPTIONS,
    LANE_OPTIONS,
    {"timeout", "SECONDS", "for cases without their own (default 1800; 0 for none)", 0, false},
    {"grace", "SECONDS", "between TERM and KILL (default 3)", 0, false},
    {"retries", "N", "try a failed case up to N more times; a pass is then flaky", 0, false},
    {"fail-fast", NULL, "start no more cases after a failure or an error", 0, false},
    {"isolate", NULL, "give each test of a \"harness\" a process of its own", 0, false},
    {"min-run", "N", "exit 99 unless at least N cases ran", 0, false},
    {"allow-all-skipped", NULL, "exit 0, not 77, if no case ran", 0, false},
    {"audit", NULL, "also run the skipped cases, and list those that pass", 0, false},
    {"output-limit", "BYTES", "output to keep of each case (default 65536)", 0, false},
    {"quiet", NULL, "show only failures, errors and the summary", 'q', false},
    {"verbose", NULL, "also show the output of cases that pass", 'v', false},
    REPORT_OPTIONS,
    {0},
};

const Command command_run = {
    .name = "run",
    .operands = "MANIFEST | --ctest DIR",
    .summary = "run a suite, each case on GPUs that meet its requirement",
    .details = "A manifest is JSON, in which only \"name\" and \"command\" are required:\n"
               "  {\"cases\": [{\"name\": \"dot\", \"command\": [\"./dot\"], \"requires\": "
               "\"dp4a\"}]}\n"
               "\n"
               "Exits 1 if a case failed, else 99 if one was an error or --expect or --min-run\n"
               "was not met, else 77 if none ran, else 0. A GPU that is lost meanwhile gives 99.",
    .examples = "gpucap run tests.json -j 4 --junit report.xml\n"
                "gpucap run tests.json --filter 'matmul_*' --retries 2\n"
                "gpucap run --ctest build -j 4\n"
                "# a lane that must not go green by skipping\n"
                "gpucap run tests.json --expect 'cc >= 8.0' --min-run 20\n",
    .options = options,
    .shared = SHARED_JSON | SHARED_SOURCE | SHARED_EXPECT,
    .max_operands = 1,
    .run = run_suite,
};
