// `gpucap plan` shows which case of a suite would run on which machine, or gives each to one.
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "core/util/json_values.h"
#include "runner/cli/output.h"
#include "runner/commands/commands.h"
#include "runner/suite/lanes/assign.h"
#include "runner/suite/lanes/case_times.h"
#include "runner/suite/lanes/lane_selection.h"
#include "runner/suite/lanes/matrix.h"
#include "runner/suite/load.h"
#include "runner/suite/report/reports.h"

#define MOST_LISTED 50

static int show_matrix(const Arguments *arguments, Manifest *manifest, Error *error) {
    Sources machines;
    if (!suite_select(arguments, manifest, error) ||
        !sources_open(arguments, false, &machines, error))
        return error->status;
    int status = matrix_print(manifest, &machines, arguments_has(arguments, "json"));
    sources_free(&machines);
    return status;
}

static json_t *case_names(const Manifest *manifest) {
    json_t *names = json_array();
    for (size_t i = 0; i < manifest->case_count; i++)
        json_array_append_new(names, json_string(manifest->cases[i].name));
    return names;
}

static int show_lane(const Arguments *arguments, Manifest *manifest, Error *error) {
    json_t *stamp = NULL;
    bool good =
        lane_select(arguments, manifest, &stamp, error) && suite_select(arguments, manifest, error);
    bool json = arguments_has(arguments, "json");
    if (good && json)
        print_json(json_pack("{sO so}", "lane", stamp, "cases", case_names(manifest)));
    for (size_t i = 0; good && !json && i < manifest->case_count; i++) {
        char line[4096];
        LINE_SET(line, "%s", manifest->cases[i].name);
        puts(line);
    }
    json_decref(stamp);
    return error->status;
}

// A lane must know which cases were left out on purpose, to tell them from new ones.
static bool select_cases(const Arguments *arguments, Manifest *manifest, json_t *document,
                         Error *error) {
    json_t *all = case_names(manifest);
    json_t *excluded = json_array();
    bool good = suite_select(arguments, manifest, error);
    for (size_t i = 0, kept = 0; good && i < json_array_size(all); i++) {
        json_t *name = json_array_get(all, i);
        if (kept < manifest->case_count &&
            !strcmp(json_string_value(name), manifest->cases[kept].name))
            kept++;
        else
            json_array_append(excluded, name);
    }
    json_object_set_new(document, "excluded", excluded);
    json_decref(all);
    return good;
}

// A shell pattern after --times gives the option one report, and leaves the others as operands.
static bool read_times(const Arguments *arguments, const Manifest *manifest, double *seconds,
                       Error *error) {
    const char **paths = xcalloc(arguments->option_count + arguments->operand_count, sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].name, "times") == 0)
            paths[count++] = arguments->options[i].value;
    }
    for (size_t i = manifest->ctest_tests ? 0 : 1; i < arguments->operand_count; i++)
        paths[count++] = arguments->operands[i];
    size_t known = 0;
    bool good = case_times_read(manifest, paths, seconds, &known, error);
    if (good && count && known < manifest->case_count)
        print_warning("the reports have no time for %zu of %zu cases", manifest->case_count - known,
                      manifest->case_count);
    free(paths);
    return good;
}

static void print_lanes(const json_t *document, bool timed) {
    Table *table = table_new(timed ? 3 : 2);
    table_cell(table, STYLE_BOLD, "lane");
    table_cell(table, STYLE_BOLD, "cases");
    if (timed)
        table_cell(table, STYLE_BOLD, "seconds");
    const json_t *lanes = json_object_get(document, "lanes");
    for (size_t i = 0; i < json_array_size(lanes); i++) {
        const json_t *lane = json_array_get(lanes, i);
        table_cell(table, STYLE_PLAIN, "%s", json_string_value(json_object_get(lane, "name")));
        table_cell(table, STYLE_PLAIN, "%zu", json_array_size(json_object_get(lane, "cases")));
        if (timed)
            table_cell(table, STYLE_PLAIN, "%.1f",
                       json_number_value(json_object_get(lane, "seconds")));
    }
    table_print(table, stdout, "");
}

static void print_unassigned(json_t *unassigned) {
    if (json_object_size(unassigned))
        printf("\n%sCases on no lane (%zu), which `gpucap merge` will count as errors:%s\n",
               style_code(stdout, STYLE_BAD), json_object_size(unassigned),
               style_code(stdout, STYLE_PLAIN));
    size_t listed = 0;
    const char *name = NULL;
    json_t *reason = NULL;
    json_object_foreach(unassigned, name, reason) {
        char line[4096];
        LINE_SET(line, "%s: %s", name, json_string_value(reason));
        if (listed++ < MOST_LISTED)
            printf("  %s\n", line);
    }
    if (listed > MOST_LISTED)
        printf("  and %zu more\n", listed - MOST_LISTED);
}

static int assign_and_save(const Arguments *arguments, const Manifest *manifest,
                           const Sources *machines, const double *seconds, json_t *document,
                           Error *error) {
    bool timed = arguments_has(arguments, "times");
    Fleet fleet = fleet_decide(manifest, machines);
    bool might_run =
        assign_cases(manifest, &fleet, seconds, timed, document) || machines->unanswered;
    bool faulty = fleet.doubted || machines->unanswered;
    fleet_free(&fleet);
    if (faulty && arguments_has(arguments, "strict")) {
        fail_fault(error, "--strict wants an answer from every machine, so no plan was written");
        return EXIT_ERROR;
    }
    if (!plan_save(arguments_value(arguments, "assign"), document, error))
        return error->status;
    json_t *unassigned = json_object_get(document, "unassigned");
    if (arguments_has(arguments, "json")) {
        print_json(json_incref(document));
    } else {
        print_lanes(document, timed);
        print_unassigned(unassigned);
    }
    return !json_object_size(unassigned) ? EXIT_OK : might_run ? EXIT_ERROR : EXIT_FAILED;
}

static int make_plan(const Arguments *arguments, Manifest *manifest, Error *error) {
    char digest[DIGEST_SIZE];
    suite_digest(manifest, digest);
    json_t *document = json_pack("{si so ss}", "schema", 1, "manifest",
                                 json_string_from_bytes(manifest->path), "suite", digest);
    double *seconds = xcalloc(manifest->case_count, sizeof *seconds);
    Sources machines = {0};
    bool ready = select_cases(arguments, manifest, document, error) &&
                 (manifest->case_count || fail_input(error, "there is no case to assign")) &&
                 read_times(arguments, manifest, seconds, error) &&
                 sources_open_answering(arguments, &machines, error) &&
                 (machines.count <= PLAN_MAX_LANES ||
                  fail_input(error, "a plan has at most %d lanes", PLAN_MAX_LANES));
    int status = ready ? assign_and_save(arguments, manifest, &machines, seconds, document, error)
                       : (int)error->status;
    sources_free(&machines);
    free(seconds);
    json_decref(document);
    return status;
}

static bool shows_lane(const Arguments *arguments) {
    return arguments_has(arguments, "assigned") || arguments_has(arguments, "lane");
}

static bool check_usage(const Arguments *arguments, Error *error) {
    const char *path = arguments_value(arguments, "assign");
    if (arguments->operand_count > 1 && !arguments_has(arguments, "times"))
        return fail_input(error, "unexpected '%.80s'", arguments->operands[1]);
    if (!path && (arguments_has(arguments, "times") || arguments_has(arguments, "strict")))
        return fail_input(error, "--times and --strict go with --assign");
    if (shows_lane(arguments) &&
        (path || arguments_has(arguments, "from") || arguments_has(arguments, "profile")))
        return fail_input(error, "--assigned and --lane read a plan, and take no machines; "
                                 "--assign writes one");
    if (path && (!*path || strcmp(path, "-") == 0))
        return fail_input(error, "--assign takes the name of a file; --json also prints the plan");
    return !path || !command_reads_file(arguments, path) ||
           fail_input(error, "the plan would overwrite %s, which this command reads", path);
}

static int plan_suite(const Arguments *arguments, Error *error) {
    Manifest *manifest = check_usage(arguments, error) ? suite_load(arguments, error) : NULL;
    int status = !manifest                            ? (int)error->status
                 : arguments_has(arguments, "assign") ? make_plan(arguments, manifest, error)
                 : shows_lane(arguments)              ? show_lane(arguments, manifest, error)
                                                      : show_matrix(arguments, manifest, error);
    manifest_free(manifest);
    return status;
}

static const Option options[] = {
    SUITE_OPTIONS,
    {"assign", "PLAN", "give each case to one machine, and write that plan", 0, false},
    {"times", "REPORT...", "balance by the times in these JSON reports", 0, true},
    {"strict", NULL, "write no plan unless every machine answers for every case", 0, false},
    LANE_OPTIONS,
    {0},
};

const Command command_plan = {
    .name = "plan",
    .operands = "MANIFEST | --ctest DIR",
    .summary = "show which case of a suite runs on which machine, or assign them",
    .details = "Give --from or --profile once for each machine. No test is run.\n"
               "--set NAME:FACT=VALUE changes one profile of several, such as t4-2.\n"
               "\n"
               "Exits 1 if a case is skipped on every machine, else 99 if a machine cannot be\n"
               "reached or cannot decide a case, else 0. With --assign, such a machine is an\n"
               "error only if a case then has no lane, or with --strict.",
    .examples = "gpucap plan tests.json --profile v100 --profile h100\n"
                "gpucap plan tests.json --from http://ci-1:9477 --from ci-2.json\n"
                "gpucap plan tests.json --profile t4 --profile h100 --assign plan.json\n",
    .options = options,
    .shared = SHARED_JSON | SHARED_MANY_SOURCES,
    .max_operands = SIZE_MAX,
    .run = plan_suite,
};
