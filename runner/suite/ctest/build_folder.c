#include "runner/suite/ctest/build_folder.h"

#include <regex.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/os/files.h"

#define TESTS_FILE "CTestTestfile.cmake"
#define MOST_FILE_BYTES ((size_t)128 << 20)

// Looks for a line that matches `pattern`, and gives what its first group matched.
static bool find_line(const char *folder, const char *name, const char *pattern,
                      char found[PATH_MAX]) {
    char path[PATH_MAX];
    Text text = {0};
    regex_t regex;
    regmatch_t groups[2];
    regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_ICASE);
    bool matched = path_join(path, folder, name) &&
                   file_read(path, MOST_FILE_BYTES, &text, &(Error){0}) &&
                   regexec(&regex, text_string(&text), 2, groups, 0) == 0;
    if (matched)
        line_format(found, PATH_MAX, "%.*s", (int)(groups[1].rm_eo - groups[1].rm_so),
                    text.data + groups[1].rm_so);
    regfree(&regex);
    text_free(&text);
    return matched;
}

// CTest runs these commands even when it only lists the tests.
static bool check_custom_file(const char *folder, Error *error) {
    char found[PATH_MAX];
    bool has_usual = path_join(found, folder, "CTestCustom.cmake") && access(found, F_OK) == 0;
    const char *name = has_usual ? "CTestCustom.cmake" : "CTestCustom.ctest";
    if (!find_line(folder, name,
                   "^[^#]*(CTEST_CUSTOM_(PRE|POST)_TEST)\\>\\s*(\"[^\"]|[^\")[:space:]])", found))
        return true;
    return fail_input(error,
                      "%s sets %s, which gpucap does not honour; make those commands a fixture",
                      name, found);
}

bool is_ctest_build(const char *folder) {
    char path[PATH_MAX];
    return path_join(path, folder, TESTS_FILE) && access(path, R_OK) == 0;
}

bool build_settings_read(const char *folder, BuildSettings *settings, Error *error) {
    char found[PATH_MAX];
    if (!is_ctest_build(folder))
        return fail_input(error, "it has no " TESTS_FILE "; give the build folder of a project "
                                 "that calls enable_testing()");
    if (!check_custom_file(folder, error))
        return false;
    *settings =
        (BuildSettings){.has_resource_file = find_line(folder, TESTS_FILE,
                                                       "^set\\((CTEST_RESOURCE_SPEC_FILE)", found)};
    find_line(folder, TESTS_FILE, "^# Source directory: (.*)", settings->source_folder);
    if (find_line(folder, "DartConfiguration.tcl", "^TimeOut: *([0-9]+)", found))
        settings->timeout = strtod(found, NULL);
    return true;
}
