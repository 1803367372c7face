#include "runner/suite/load.h"

#include "runner/suite/ctest/build_folder.h"
#include "runner/suite/ctest/import.h"
#include "runner/suite/ctest/refusals.h"
#include "runner/suite/test_listing.h"

static Manifest *load_named(const Arguments *arguments, Error *error) {
    CtestRequest ctest = {.folder = arguments_value(arguments, "ctest"),
                          .configuration = arguments_value(arguments, "ctest-config"),
                          .has_own_timeout = arguments_has(arguments, "timeout")};
    // The operands after --times are reports.
    if (ctest.folder && arguments->operand_count && !arguments_has(arguments, "times"))
        fail_input(error, "give a MANIFEST or --ctest DIR, not both");
    else if (ctest.folder)
        return ctest_import(&ctest, error);
    else if (!arguments->operand_count)
        fail_input(error, "usage: give a MANIFEST or --ctest DIR");
    else if (ctest.configuration)
        fail_input(error, "--ctest-config goes with --ctest");
    else if (is_ctest_build(arguments->operands[0]))
        fail_input(error, "a CTest build is no manifest; give it as --ctest %.300s",
                   arguments->operands[0]);
    else
        return manifest_load(arguments->operands[0], error);
    return NULL;
}

Manifest *suite_load(const Arguments *arguments, Error *error) {
    Manifest *manifest = load_named(arguments, error);
    if (manifest && manifest_list_tests(manifest, error))
        return manifest;
    manifest_free(manifest);
    return NULL;
}

bool suite_select(const Arguments *arguments, Manifest *manifest, Error *error) {
    return selection_apply(arguments, manifest, error) && ctest_check_honoured(manifest, error);
}
