// `gpucap jobs` hands the lanes of a plan to a scheduler.
#include "runner/suite/jobs/jobs.h"

#include <string.h>

#include "runner/commands/commands.h"
#include "runner/suite/manifest/manifest.h"

static bool print_for(const char *scheduler, const Jobs *jobs, Error *error) {
    bool slurm = strcmp(scheduler, "slurm") == 0;
    bool github = strcmp(scheduler, "github") == 0;
    if (!jobs_check(jobs, error))
        return false;
    if (!slurm && !github && strcmp(scheduler, "kubernetes") != 0)
        return fail_input(error, "the scheduler is github, slurm or kubernetes, not '%.80s'",
                          scheduler);
    if (!slurm && (jobs->min_run || jobs->allow_all_skipped))
        return fail_input(error, "only Slurm's jobs include the merge; give --min-run and "
                                 "--allow-all-skipped to `gpucap merge`");
    if (github)
        return jobs_print_github(jobs, error);
    if (!jobs->command[0])
        return fail_input(error, "add the command for the suite, as in `-- gpucap run tests.json`");
    return (slurm ? jobs_print_slurm : jobs_print_kubernetes)(jobs, error);
}

static int print_jobs(const Arguments *arguments, Error *error) {
    const char *folder = arguments_value(arguments, "reports");
    Plan plan;
    Jobs jobs = {.plan = &plan,
                 .command = arguments->trailing,
                 .pytest = arguments_has(arguments, "pytest"),
                 .reports = folder ? folder : "reports",
                 .image = arguments_value(arguments, "image"),
                 .claim = arguments_value(arguments, "claim"),
                 .allow_all_skipped = arguments_has(arguments, "allow-all-skipped")};
    if (plan_load(arguments_value(arguments, "assigned"), &plan, error) &&
        arguments_integer(arguments, "min-run", 0, MANIFEST_MAX_CASES, &jobs.min_run, error))
        print_for(arguments->operands[0], &jobs, error);
    plan_free(&plan);
    return error->status;
}

static const Option options[] = {
    {"assigned", "PLAN", "the plan from `gpucap plan --assign`", 0, false},
    {"reports", "FOLDER", "where the lanes write their reports (default: reports)", 0, false},
    {"pytest", NULL, "the command is pytest, and not `gpucap run`", 0, false},
    {"min-run", "N", "slurm: the merge exits 99 unless at least N cases ran", 0, false},
    {"allow-all-skipped", NULL, "slurm: the merge exits 0, not 77, if no case ran", 0, false},
    {"image", "IMAGE", "kubernetes: the container's image", 0, false},
    {"claim", "NAME", "kubernetes: the volume claim that holds the current folder", 0, false},
    {0},
};

const Command command_jobs = {
    .name = "jobs",
    .operands = "github|slurm|kubernetes [-- COMMAND...]",
    .summary = "hand the lanes of a plan to GitHub Actions, Slurm or Kubernetes",
    .details = "Prints a matrix for GitHub Actions, a script that submits Slurm jobs and their\n"
               "merge, or Kubernetes Jobs. The last two take the command that runs the whole\n"
               "suite, and add the options for each lane to it. A lane without cases gets no job.",
    .examples = "gpucap jobs github --assigned plan.json\n"
                "gpucap jobs slurm --assigned plan.json -- gpucap run tests.json > submit.sh\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .takes_command = true,
    .command_is_optional = true,
    .run = print_jobs,
};
