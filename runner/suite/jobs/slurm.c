// Prints a shell script that submits the lanes and their merge to Slurm.
#include <stdio.h>
#include <string.h>

#include "core/util/text.h"
#include "runner/suite/jobs/jobs.h"

// Appends the words for a shell, each after a space, and releases them.
static void append_words(Text *text, json_t *words) {
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = word_at(words, i);
        // An option's name needs no quotes, and the script is easier to read without them.
        int name = starts_with(word, "--") ? (int)strspn(word, "-abcdefghijklmnopqrstuvwxyz") : 0;
        name = name && word[name] == '=' ? name + 1 : 0;
        text_printf(text, " %.*s", name, word);
        text_append_shell_word(text, word + name);
    }
    json_decref(words);
}

// Appends the options that every job has, and the script's own. It frees the job's shell `line`.
static void append_job(Text *script, const Jobs *jobs, const char *name, Text *line) {
    json_t *folder = escape_by_doubling('%', jobs->reports);
    text_printf(script, " --job-name=gpucap-%s", name);
    append_words(script, json_pack("[o]", json_sprintf("--output=%s/%s.log",
                                                       json_string_value(folder), name)));
    text_append(script, " \"$@\" \\\n    --wrap=");
    text_append_shell_word(script, line->data);
    text_free(line);
    json_decref(folder);
}

// A lane can crash after it has written its report, as pytest may when Python ends. So its job
// leaves the exit status in this file, for the merge's job to check.
static json_t *status_path(const Jobs *jobs, const Lane *lane) {
    return json_sprintf("%s/lane-%zu.status", jobs->reports, jobs_lane_number(jobs, lane));
}

// With the trap, a cancelled job waits for its command to write the report. A job would inherit
// the script's `set -e` from a bash that exports SHELLOPTS.
static Text lane_line(const Jobs *jobs, const Lane *lane) {
    Text line = {0};
    text_append(&line, "set +e; trap : TERM;");
    append_words(&line, jobs_lane_command(jobs, lane));
    text_append(&line, "; status=$?; echo $status >");
    append_words(&line, json_pack("[o]", status_path(jobs, lane)));
    text_append(&line, "; exit $status");
    return line;
}

static void append_lane(Text *script, const Jobs *jobs, const Lane *lane) {
    text_append(script, "job=$(sbatch --parsable");
    if (lane->gpus)
        text_printf(script, " --gres=gpu:%d", lane->gpus);
    json_t *features = jobs_node_features(lane);
    for (size_t i = 0; i < json_array_size(features); i++)
        text_printf(script, "%s%s", i ? "&" : " --constraint='", word_at(features, i));
    text_append(script, json_array_size(features) ? "' \\\n   " : " \\\n   ");
    json_decref(features);
    char name[32];
    LINE_SET(name, "lane-%zu", jobs_lane_number(jobs, lane));
    Text line = lane_line(jobs, lane);
    append_job(script, jobs, name, &line);
    text_append(script, ") || exit 99\njobs=\"$jobs ${job%%;*}\"\n\n");
}

static json_t *each_lane(const Jobs *jobs, json_t *(*path_of)(const Jobs *, const Lane *)) {
    json_t *paths = json_array();
    for (const Lane *lane = NULL; (lane = jobs_next_lane(jobs, lane));)
        json_array_append_new(paths, path_of(jobs, lane));
    return paths;
}

static void append_start(Text *script, const Jobs *jobs) {
    text_append(script, "#!/bin/sh\n"
                        "# Submits a job for each lane and one that merges them, and exits as the "
                        "merge does.\n"
                        "# Its arguments, such as --partition=gpu, go to every sbatch.\n"
                        "set -eu\n\nreports=");
    text_append_shell_word(script, jobs->reports);
    text_append(script, "\nmkdir -p -- \"$reports\"\n"
                        "# An earlier report must not stand in for a job that never starts.\n"
                        "rm -f -- \"$reports/junit.xml\" \"$reports/merge.log\"");
    append_words(script, each_lane(jobs, jobs_report_path));
    append_words(script, each_lane(jobs, status_path));
    text_append(script,
                "\n"
                ": > \"$reports/merge.id\"\n"
                "merge_job() { cut -d ';' -f 1 < \"$reports/merge.id\"; }\n"
                "jobs=\n"
                "trap '[ -z \"$jobs\" ] || scancel --quiet $(merge_job) $jobs || true' EXIT\n"
                "trap 'exit 99' HUP INT TERM\n\n");
}

static Text merge_line(const Jobs *jobs) {
    json_t *command =
        json_pack("[ss o so]", "gpucap", "merge", json_sprintf("--assigned=%s", jobs->plan->path),
                  "--junit", json_sprintf("%s/junit.xml", jobs->reports));
    if (jobs->min_run)
        json_array_append_new(command, json_sprintf("--min-run=%ld", jobs->min_run));
    if (jobs->allow_all_skipped)
        json_array_append_new(command, json_string("--allow-all-skipped"));
    json_array_append_new(command, json_string("--"));
    Text line = {0};
    text_append(&line, "set +e;");
    append_words(&line, command);
    append_words(&line, each_lane(jobs, jobs_report_path));
    text_append(&line, "; status=$?; case $status in 0 | 77) bad=$(grep -Lx -e 0 -e 77 --");
    append_words(&line, each_lane(jobs, status_path));
    text_append(&line,
                " 2>&1); [ -z \"$bad\" ] || { printf \"error: a lane ended badly after its "
                "report; see its log, and %s\\n\" \"$bad\"; exit 99; } ;; esac; exit $status");
    return line;
}

static void append_merge(Text *script, const Jobs *jobs) {
    text_append(script,
                "# This runs in the background, so that a signal ends the wait.\n"
                "sbatch --parsable --wait --dependency=\"afterany$(printf :%s $jobs)\" \\\n   ");
    Text line = merge_line(jobs);
    append_job(script, jobs, "merge", &line);
    text_append(script,
                " \\\n    > \"$reports/merge.id\" &\n"
                "status=0\n"
                "wait $! || status=$?\n"
                "[ -s \"$reports/merge.id\" ] || exit 99\n"
                "cat -- \"$reports/merge.log\" || true\n"
                "# sbatch exits 0 or 1 for a merge that was cancelled, too.\n"
                "case $(squeue --noheader --states=all --format=%T --jobs=\"$(merge_job)\") in\n"
                "COMPLETED | COMPLETING | FAILED) exit $status ;;\n"
                "*) exit 99 ;;\n"
                "esac");
}

bool jobs_print_slurm(const Jobs *jobs, Error *error) {
    if (strchr(jobs->reports, '\\'))
        return fail_input(error, "Slurm cannot write to a folder with a backslash in its name");
    Text script = {0};
    append_start(&script, jobs);
    for (const Lane *lane = NULL; (lane = jobs_next_lane(jobs, lane));)
        append_lane(&script, jobs, lane);
    append_merge(&script, jobs);
    puts(script.data);
    text_free(&script);
    return true;
}
