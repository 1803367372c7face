// Holds what a case keeps of the CTest test that it was made from.
#pragma once

#include "runner/suite/manifest/manifest.h"

#define DISABLED_REASON "it is DISABLED"

struct CtestTest {
    const char *name;          // as CTest knows it; several tests may have the same
    size_t occurrence;         // how many earlier tests have that name
    const char *configuration; // that the tests were listed for, or NULL
    const json_t *properties;  // maps the name of each to its value
    const char *source_folder; // where gpucap_add_test added it, or NULL
    const char *bad_setting;   // an ENVIRONMENT_MODIFICATION that CTest would reject, or NULL
    bool lacks_program;        // CTest did not find it when the tests were listed
    bool has_resource_file;    // CTest would allot its RESOURCE_GROUPS from one
    bool guarded;              // gpucap_add_test lets no property turn an error into a pass
};

// Both give NULL or false for no case, or one that is not from CTest.
static inline json_t *ctest_property(const Case *test, const char *name) {
    return test && test->ctest ? json_object_get(test->ctest->properties, name) : NULL;
}

static inline bool ctest_has(const Case *test, const char *flag) {
    return json_is_true(ctest_property(test, flag));
}
