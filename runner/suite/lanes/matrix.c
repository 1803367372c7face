#include "runner/suite/lanes/matrix.h"

#include <stdlib.h>

#include "core/util/alloc.h"
#include "core/util/json_values.h"
#include "runner/cli/output.h"
#include "runner/suite/ctest/test.h"
#include "runner/suite/gating/eligibility.h"
#include "runner/suite/report/formats.h"

typedef struct {
    size_t skips;
    size_t errors;
} Tally;

// Cells are decided where they are printed and not kept, since there can be millions.
typedef struct {
    const Manifest *manifest;
    const Sources *machines;
    EligibilityCache **caches; // one for each machine
    Tally *rows;               // one for each case
} Matrix;

static bool is_disabled(const Matrix *matrix, size_t row) {
    return ctest_has(&matrix->manifest->cases[row], "DISABLED");
}

static void decide_cell(const Matrix *matrix, size_t row, size_t column, CaseForecast *cell) {
    if (is_disabled(matrix, row))
        *cell = (CaseForecast){.kind = DECISION_SKIP, .reason = DISABLED_REASON};
    else
        eligibility_forecast(matrix->caches[column], &matrix->manifest->cases[row], cell);
}

// Decides a case on every machine, and tallies that. The caller frees the cells.
static CaseForecast *decide_row(const Matrix *matrix, size_t row) {
    CaseForecast *cells = xreallocarray(NULL, matrix->machines->count, sizeof(CaseForecast));
    matrix->rows[row] = (Tally){0};
    for (size_t column = 0; column < matrix->machines->count; column++) {
        decide_cell(matrix, row, column, &cells[column]);
        matrix->rows[row].skips += cells[column].kind == DECISION_SKIP;
        matrix->rows[row].errors += cells[column].kind == DECISION_ERROR;
    }
    return cells;
}

// Only skips count here, since a machine in error might be able to run the case.
static bool runs_nowhere(const Matrix *matrix, size_t row) {
    return matrix->rows[row].skips == matrix->machines->count && !is_disabled(matrix, row);
}

static bool has_error(const Matrix *matrix, size_t row) {
    return matrix->rows[row].errors > 0;
}

static size_t count_rows(const Matrix *matrix, bool (*holds)(const Matrix *matrix, size_t row)) {
    size_t count = 0;
    for (size_t row = 0; row < matrix->manifest->case_count; row++)
        count += holds(matrix, row);
    return count;
}

static json_t *machines_to_json(const Matrix *matrix) {
    json_t *machines = json_array();
    for (size_t column = 0; column < matrix->machines->count; column++) {
        const Source *source = matrix->machines->items[column];
        char label[PATH_MAX];
        LINE_SET(label, "%s", source->label);
        json_t *machine = machine_to_json(&source->view);
        json_object_set_new(machine, "label", json_string(label));
        json_array_append_new(machines, machine);
    }
    return machines;
}

static json_t *row_to_json(const Matrix *matrix, size_t row) {
    const Case *test = &matrix->manifest->cases[row];
    CaseForecast *cells = decide_row(matrix, row);
    json_t *decisions = json_array();
    for (const CaseForecast *cell = cells; cell < cells + matrix->machines->count; cell++)
        json_array_append_new(decisions,
                              json_pack("{ss ss sb}", "decision", decision_name(cell->kind),
                                        "reason", cell->reason, "xfail", cell->must_fail));
    free(cells);
    return json_pack("{ss so so}", "name", test->name, "requires",
                     json_string_or_null(test->requirement), "decisions", decisions);
}

// Releases the value.
static void print_value(const char *before, json_t *value) {
    char *text = allocated(json_dumps(value, JSON_REAL_PRECISION(15)));
    fputs(before, stdout);
    fputs(text, stdout);
    free(text);
    json_decref(value);
}

static void print_as_json(const Matrix *matrix) {
    print_value("{\n  \"schema\": 1,\n  \"machines\": ", machines_to_json(matrix));
    fputs(",\n  \"cases\": [", stdout);
    json_t *nowhere = json_array();
    for (size_t row = 0; row < matrix->manifest->case_count; row++) {
        print_value(row ? ",\n    " : "\n    ", row_to_json(matrix, row));
        if (runs_nowhere(matrix, row))
            json_array_append_new(nowhere, json_string(matrix->manifest->cases[row].name));
    }
    print_value("\n  ],\n  \"nowhere\": ", nowhere);
    puts("\n}");
}

static void print_as_table(const Matrix *matrix) {
    Table *table = table_new(matrix->machines->count + 2);
    table_cell(table, STYLE_BOLD, "case");
    for (size_t column = 0; column < matrix->machines->count; column++) {
        const Source *source = matrix->machines->items[column];
        table_cell(table, STYLE_BOLD, "%s%s", source->label,
                   source->snapshot->source == SOURCE_PROFILE ? "*" : "");
    }
    table_cell(table, STYLE_BOLD, "requires");
    for (size_t row = 0; row < matrix->manifest->case_count; row++) {
        const Case *test = &matrix->manifest->cases[row];
        CaseForecast *cells = decide_row(matrix, row);
        table_cell(table, runs_nowhere(matrix, row) ? STYLE_BAD : STYLE_PLAIN, "%s", test->name);
        for (const CaseForecast *cell = cells; cell < cells + matrix->machines->count; cell++)
            table_cell(table, decision_style(cell->kind), "%s",
                       cell->must_fail ? "xfail" : decision_name(cell->kind));
        free(cells);
        const char *requirement = is_disabled(matrix, row) ? "(disabled)"
                                  : test->requirement      ? test->requirement
                                  : test->gpus             ? "gpu"
                                                           : "-";
        if (test->gpus > 1)
            table_cell(table, STYLE_DIM, "%s, on %d GPUs", requirement, test->gpus);
        else
            table_cell(table, STYLE_DIM, "%s", requirement);
    }
    table_print(table, stdout, "");
    for (size_t column = 0; column < matrix->machines->count; column++) {
        if (matrix->machines->items[column]->snapshot->source == SOURCE_PROFILE) {
            puts("* declared by a profile, not probed");
            break;
        }
    }
}

// Lists the cases for which `holds` is true, with the reason of each machine that decided `kind`.
static void print_reasons(const Matrix *matrix, bool (*holds)(const Matrix *matrix, size_t row),
                          DecisionKind kind, const char *title) {
    size_t count = count_rows(matrix, holds);
    if (count)
        printf("\n%s%s (%zu):%s\n", style_code(stdout, STYLE_BAD), title, count,
               style_code(stdout, STYLE_PLAIN));
    for (size_t row = 0; row < matrix->manifest->case_count; row++) {
        if (!holds(matrix, row))
            continue;
        char line[4096];
        LINE_SET(line, "%s", matrix->manifest->cases[row].name);
        printf("  %s\n", line);
        for (size_t column = 0; column < matrix->machines->count; column++) {
            CaseForecast cell;
            decide_cell(matrix, row, column, &cell);
            LINE_SET(line, "%s: %s", matrix->machines->items[column]->label, cell.reason);
            if (cell.kind == kind)
                printf("    %s\n", line);
        }
    }
}

static void print_ungated(const Matrix *matrix) {
    for (size_t column = 0; column < matrix->machines->count; column++) {
        const Source *source = matrix->machines->items[column];
        Decision decision;
        if (gates_apply(matrix->manifest->project.ungated, &source->view, &decision) ||
            decision.kind != DECISION_RUN)
            continue;
        LINE_SET(decision.reason, "%.200s: %s", source->label, decision.reason);
        puts(decision.reason);
    }
}

static int report(const Matrix *matrix, bool json) {
    (json ? print_as_json : print_as_table)(matrix);
    int status = count_rows(matrix, runs_nowhere) ? EXIT_FAILED
                 : count_rows(matrix, has_error)  ? EXIT_ERROR
                                                  : EXIT_OK;
    if (json)
        return status;
    print_ungated(matrix);
    print_reasons(matrix, has_error, DECISION_ERROR, "Cases that a machine cannot decide");
    print_reasons(matrix, runs_nowhere, DECISION_SKIP, "Cases that run on none of these machines");
    if (status == EXIT_OK)
        puts(matrix->manifest->case_count ? "\nEvery case runs on at least one machine."
                                          : "\nThere is no case to plan.");
    return status;
}

int matrix_print(const Manifest *manifest, const Sources *machines, bool json) {
    Matrix matrix = {manifest, machines, xcalloc(machines->count, sizeof(EligibilityCache *)),
                     xcalloc(manifest->case_count, sizeof(Tally))};
    for (size_t column = 0; column < machines->count; column++)
        matrix.caches[column] = eligibility_cache_new(manifest, machines->items[column]);
    int status = report(&matrix, json);
    for (size_t column = 0; column < machines->count; column++)
        eligibility_cache_free(matrix.caches[column]);
    free(matrix.caches);
    free(matrix.rows);
    return status;
}
