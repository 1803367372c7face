// Reads the settings of a build folder that CTest acts on but does not list.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "core/util/error.h"

typedef struct {
    char source_folder[PATH_MAX]; // or ""
    double timeout;               // for tests without their own; 0: none
    bool has_resource_file;       // with which CTest allots RESOURCE_GROUPS
} BuildSettings;

// Whether the folder has a tests file that can be read.
bool is_ctest_build(const char *folder);
// Fails if the folder has no tests file, or has commands that CTest runs around all tests.
bool build_settings_read(const char *folder, BuildSettings *settings, Error *error);
