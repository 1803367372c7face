// `gpucap learn` watches a suite run, and proposes a gate for each test.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "core/util/json_values.h"
#include "host/os/files.h"
#include "runner/cli/output.h"
#include "runner/cli/project_file.h"
#include "runner/commands/commands.h"
#include "runner/learn/comparison.h"
#include "runner/learn/recording.h"
#include "runner/learn/report.h"
#include "runner/learn/rules.h"
#include "runner/learn/tools.h"
#include "runner/learn/watching.h"
#include "runner/suite/load.h"
#include "runner/suite/process/stop_signals.h"

#define MOST_JOBS 1024

static bool has_command(const Arguments *arguments) {
    return arguments->trailing && arguments->trailing[0];
}

static bool write_rules(const char *path, const json_t *tests, Error *error) {
    RuleInput *inputs = xcalloc(json_array_size(tests) + 1, sizeof *inputs);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        inputs[i] = (RuleInput){json_text(test, "name"),
                                json_string_value(json_object_get(test, "requires"))};
    }
    bool good = rules_write(path, inputs, json_array_size(tests), error);
    free(inputs);
    return good;
}

static bool write_report(const char *path, const json_t *report, Error *error) {
    char *dump = allocated(json_dumps(report, JSON_INDENT(2)));
    char *text = xasprintf("%s\n", dump);
    bool good = file_replace(path, text, strlen(text), 0644, false, error);
    free(text);
    free(dump);
    return good;
}

static size_t count_tests(const json_t *tests, bool (*counts)(const json_t *test)) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(tests); i++)
        count += counts(json_array_get(tests, i));
    return count;
}

static bool has_outcome(const json_t *test, const char *outcome) {
    return strcmp(json_text(test, "outcome"), outcome) == 0;
}

static bool was_watched(const json_t *test) {
    return json_is_true(json_object_get(test, "watched"));
}

static bool passed_unwatched(const json_t *test) {
    return has_outcome(test, "passed") && !was_watched(test);
}

static bool used_a_gpu(const json_t *test) {
    return was_watched(test) && strcmp(json_text(test, "requires"), "true") != 0;
}

static bool lacks_a_gate(const json_t *test) {
    return json_array_size(json_object_get(test, "fails_on"));
}

// A test that ran unwatched must have a gate, since nothing else vouches for it.
static bool is_in_doubt(const json_t *test) {
    bool ran = !has_outcome(test, "skipped") && !has_outcome(test, "xfailed");
    return (ran && !was_watched(test) && !json_member(test, "gate")) ||
           json_array_size(json_object_get(test, "in_doubt_on"));
}

static int judge(const json_t *tests, bool check, Error *error) {
    bool saw_gpu = count_tests(tests, used_a_gpu);
    size_t in_doubt = count_tests(tests, is_in_doubt);
    if (check && count_tests(tests, lacks_a_gate))
        return EXIT_FAILED;
    if (count_tests(tests, passed_unwatched) && !count_tests(tests, was_watched))
        fail_fault(error, "no test could be watched");
    else if (check && !saw_gpu)
        fail_fault(error, "--check cannot tell, since no test was seen to use a GPU");
    else if (check && in_doubt)
        fail_fault(error,
                   "--check cannot tell for %zu of the tests: each was not watched and has no "
                   "gate, or has a gate that cannot be decided",
                   in_doubt);
    else if (!saw_gpu && count_tests(tests, was_watched))
        print_warning("no test was seen to use a GPU; if this machine has none, the run shows "
                      "nothing");
    return error->status;
}

// `rules` are NULL where the recorded gates have them already.
static int propose(const Arguments *arguments, const char *folder, const Sources *machines,
                   const Project *project, Rules *rules, Error *error) {
    Recording recording;
    Aliases *aliases = NULL;
    bool good = recording_read(folder, &recording, error) &&
                (aliases = aliases_extend(project->aliases, recording.aliases, error)) &&
                compare_gates(recording.tests, machines, aliases, rules, error);
    json_t *report =
        json_pack("{si ss sO}", "schema", 1, "note", FLOOR_NOTE, "cases", recording.tests);
    if (good && arguments_has(arguments, "json"))
        print_json(json_incref(report));
    else if (good)
        learn_print_report(recording.tests);
    const char *report_path = arguments_value(arguments, "report");
    const char *rules_path = arguments_value(arguments, "rules");
    good = good && (!report_path || write_report(report_path, report, error)) &&
           (!rules_path || write_rules(rules_path, recording.tests, error));
    int status = good ? judge(recording.tests, arguments_has(arguments, "check"), error)
                      : (int)error->status;
    json_decref(report);
    aliases_free(aliases);
    recording_free(&recording);
    return status;
}

static int learn_from_recording(const Arguments *arguments, Error *error) {
    static const char *const for_runs[] = {"filter", "exclude", "keep", "jobs", "timeout"};
    for (size_t i = 0; i < COUNT_OF(for_runs); i++) {
        if (arguments_has(arguments, for_runs[i])) {
            fail_input(error, "--%s is for a run, and --recording runs nothing", for_runs[i]);
            return EXIT_USAGE;
        }
    }
    Project project = {0};
    Sources machines = {0};
    int status =
        project_load(NULL, &project, error) && comparison_open_machines(arguments, &machines, error)
            ? propose(arguments, arguments_value(arguments, "recording"), &machines, &project,
                      project.rules, error)
            : (int)error->status;
    sources_free(&machines);
    project_free(&project);
    return status;
}

// An earlier recording's logs would be taken for this one's, so the folder must be empty.
static char *make_folder(const char *kept, Error *error) {
    if (!kept)
        return tools_temporary_folder(error);
    if (!folder_create(kept, 0777, error))
        return NULL;
    DIR *listing = opendir(kept);
    size_t entries = 0;
    while (listing && readdir(listing))
        entries++;
    if (listing)
        closedir(listing);
    if (entries == 2)
        return allocated(realpath(kept, NULL));
    fail_input(error, "--keep needs a new or empty folder, which %s is not", kept);
    return NULL;
}

static bool read_settings(const Arguments *arguments, Watching *watching, Error *error) {
    *watching = (Watching){.by_test = has_command(arguments),
                           .settings = {.jobs = 1,
                                        .limits = {has_command(arguments) ? 0 : 1800, .grace = 3,
                                                   .output_limit = 65536}},
                           .verbosity = arguments_has(arguments, "verbose") ? VERBOSITY_VERBOSE
                                                                            : VERBOSITY_NORMAL};
    return arguments_integer(arguments, "jobs", 1, MOST_JOBS, &watching->settings.jobs, error) &&
           arguments_seconds(arguments, "timeout", &watching->settings.limits.timeout, error);
}

static Manifest *load_suite(const Arguments *arguments, Error *error) {
    Manifest *manifest = has_command(arguments) ? manifest_of_command(arguments->trailing, error)
                                                : suite_load(arguments, error);
    if (manifest && suite_select(arguments, manifest, error))
        return manifest;
    manifest_free(manifest);
    return NULL;
}

static int learn_from_run(const Arguments *arguments, Error *error) {
    const char *kept = arguments_value(arguments, "keep");
    Watching watching = {0};
    Manifest *manifest = NULL;
    Sources machines = {0};
    char *folder = NULL;
    bool good = read_settings(arguments, &watching, error) &&
                (manifest = load_suite(arguments, error)) &&
                (manifest->case_count || fail_input(error, "the suite has no case to watch")) &&
                comparison_open_machines(arguments, &machines, error) &&
                (watching.folder = folder = make_folder(kept, error)) &&
                watch_suite(manifest, &watching, error);
    int status = error->status;
    if (good && !watching.signal)
        status = propose(arguments, folder, &machines, &manifest->project,
                         watching.by_test ? manifest->project.rules : NULL, error);
    if (folder && !kept)
        tools_remove_folder(folder);
    if (watching.signal)
        stop_signals_die(watching.signal);
    free(folder);
    sources_free(&machines);
    manifest_free(manifest);
    return status == EXIT_OK || watching.exit_status == EXIT_FAILED ? watching.exit_status : status;
}

static int print_variables(Error *error) {
    json_t *variables = tools_watch_variables(error);
    if (variables)
        print_json(variables);
    return error->status;
}

static int learn(const Arguments *arguments, Error *error) {
    if (arguments_has(arguments, "variables"))
        return print_variables(error);
    bool has_recording = arguments_has(arguments, "recording");
    bool has_ctest = arguments_has(arguments, "ctest");
    if (arguments->operand_count + has_ctest + has_command(arguments) + has_recording != 1) {
        fail_input(error, "give one of a MANIFEST, --ctest DIR, --recording DIR and -- COMMAND...");
        return EXIT_USAGE;
    }
    return (has_recording ? learn_from_recording : learn_from_run)(arguments, error);
}

static const Option options[] = {
    {"check", NULL, "exit 1 if a test would fail somewhere for want of a gate", 0, false},
    {"rules", "FILE", "add the proposed gates to this project file, as rules", 0, false},
    {"report", "FILE", "also write the JSON to FILE", 0, false},
    {"keep", "DIR", "keep the recording in DIR", 0, false},
    {"recording", "DIR", "read a kept recording, and run nothing", 0, false},
    {"jobs", "N", "run up to N cases at once (default 1)", 'j', false},
    SUITE_OPTIONS,
    {"timeout", "SECONDS", "for cases without their own (default 1800; 0 for none)", 0, false},
    {"verbose", NULL, "also show the output of cases that pass", 'v', false},
    {"variables", NULL, "print the variables that a harness needs to watch its tests", 0, false},
    {0},
};

const Command command_learn = {
    .name = "learn",
    .operands = "MANIFEST | --ctest DIR | -- COMMAND...",
    .summary = "watch tests run on this GPU, and propose a gate for each",
    .details = "The present gates are compared with the proposed ones on each --from and\n"
               "--profile, or else on the common GPUs.\n" FLOOR_NOTE "\n"
               "\n"
               "Exits as run does, but 1 also if --check finds a gate missing, and 99 also if\n"
               "no test could be watched or --check cannot tell.",
    .examples = "gpucap learn tests.json --rules .gpucap.json\n"
                "gpucap learn -- pytest tests/\n"
                "# on an H100, catch a test that would break the T4 lane\n"
                "gpucap learn tests.json --profile t4 --check\n",
    .options = options,
    .shared = SHARED_JSON | SHARED_MANY_SOURCES,
    .max_operands = 1,
    .takes_command = true,
    .command_is_optional = true,
    .run = learn,
};
