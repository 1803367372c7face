// Writes the lanes of a plan as jobs for GitHub Actions, Slurm or Kubernetes.
#pragma once

#include "runner/suite/lanes/plan_file.h"

typedef struct {
    const Plan *plan;
    char *const *command;   // runs the whole suite; ends with NULL
    bool pytest;            // it takes pytest's options, and not those of `gpucap run`
    const char *reports;    // a folder
    const char *image;      // or NULL
    const char *claim;      // or NULL
    long min_run;           // for the merge, which only Slurm's jobs include; or 0
    bool allow_all_skipped; // likewise
} Jobs;

// Refuses input from which no scheduler's jobs can be made. Call it before one of the next three.
bool jobs_check(const Jobs *jobs, Error *error);
bool jobs_print_github(const Jobs *jobs, Error *error);
bool jobs_print_slurm(const Jobs *jobs, Error *error);
bool jobs_print_kubernetes(const Jobs *jobs, Error *error);

// The three formats share the rest. The caller releases each json_t.

// Returns the first lane with a case after `lane`, or from the start if that is NULL.
const Lane *jobs_next_lane(const Jobs *jobs, const Lane *lane);
// Files and jobs are named by a lane's number, since its name may hold any character.
size_t jobs_lane_number(const Jobs *jobs, const Lane *lane);
json_t *jobs_report_path(const Jobs *jobs, const Lane *lane);
// Returns an array of what the lane's node must advertise, as `gpucap export slurm` names it.
json_t *jobs_node_features(const Lane *lane);
// Returns the words of the suite's command, followed by the options that choose the lane.
json_t *jobs_lane_command(const Jobs *jobs, const Lane *lane);
const char *word_at(const json_t *words, size_t index);
// Returns `text` with each `special` doubled, which is how Slurm and Kubernetes escape theirs.
json_t *escape_by_doubling(char special, const char *text);
