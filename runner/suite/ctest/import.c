#include "runner/suite/ctest/import.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/util/alloc.h"
#include "runner/cli/project_file.h"
#include "runner/suite/ctest/build_folder.h"
#include "runner/suite/ctest/dependencies.h"
#include "runner/suite/ctest/environment.h"
#include "runner/suite/ctest/gated_command.h"
#include "runner/suite/ctest/listing.h"
#include "runner/suite/manifest/manifest_case.h"

typedef struct {
    Manifest *manifest;
    BuildSettings settings;
    CaseReader reader;
    json_t *uses_by_name; // how many tests so far have each of CTest's names
} Import;

// A build outside its sources has no project file above it, so the sources' own is used.
static bool load_project(Import *import, Error *error) {
    Manifest *manifest = import->manifest;
    char path[PATH_MAX];
    bool in_sources = *import->settings.source_folder && !project_find(manifest->folder, path);
    if (!project_load(in_sources ? import->settings.source_folder : manifest->folder,
                      &manifest->project, error))
        return false;
    manifest->aliases =
        aliases_extend(manifest->project.aliases, manifest_keep(manifest, json_object()), error);
    import->reader = (CaseReader){.aliases = manifest->aliases,
                                  .prints_warnings = true,
                                  .rules = manifest->project.rules,
                                  .needs_gpu = manifest->gates = json_object()};
    return manifest->aliases != NULL;
}

static const char *text_member(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

// Tests in different folders may share a name. The second is then NAME#2, unless that is taken.
static void name_case(Import *import, Case *test, CtestTest *origin) {
    json_t *uses = json_object_get(import->uses_by_name, origin->name);
    origin->occurrence = (size_t)json_integer_value(uses);
    json_integer_set(uses, (json_int_t)origin->occurrence + 1);
    test->name = origin->name;
    for (size_t number = origin->occurrence + 1;
         origin->occurrence && json_object_get(import->uses_by_name, test->name); number++)
        test->name = json_string_value(
            manifest_keep(import->manifest, json_sprintf("%s#%zu", origin->name, number)));
    if (origin->occurrence)
        json_object_set_new(import->uses_by_name, test->name, json_integer(0));
}

static json_t *properties_by_name(const json_t *listed) {
    json_t *properties = json_object();
    size_t i = 0;
    const json_t *property = NULL;
    json_array_foreach(json_object_get(listed, "properties"), i, property)
        json_object_set(properties, text_member(property, "name"),
                        json_object_get(property, "value"));
    return properties;
}

// A TIMEOUT of 0 means no limit.
static double timeout_of(const Case *test, double fallback) {
    const json_t *own = ctest_property(test, "TIMEOUT");
    double seconds = own && json_number_value(own) == 0 ? CASE_MAX_TIMEOUT : json_number_value(own);
    return MIN(seconds > 0 ? seconds : fallback, CASE_MAX_TIMEOUT);
}

static bool import_test(Import *import, const json_t *listed, Case *test, CtestTest *origin,
                        Error *error) {
    Manifest *manifest = import->manifest;
    const json_t *command = json_object_get(listed, "command");
    *origin = (CtestTest){.name = text_member(listed, "name"),
                          .configuration = text_member(listed, "config"),
                          .properties = manifest_keep(manifest, properties_by_name(listed)),
                          .lacks_program = !command,
                          .has_resource_file = import->settings.has_resource_file};
    test->ctest = origin;
    name_case(import, test, origin);
    test->cwd = text_member(origin->properties, "WORKING_DIRECTORY");
    test->env = manifest_keep(manifest, ctest_environment(origin));
    test->timeout = timeout_of(test, import->settings.timeout);

    char *folder = manifest_resolve(manifest, test->cwd ? test->cwd : ".");
    GatedCommand gated = gated_command_read(command, folder);
    free(folder);
    test->command = manifest_keep(manifest, command ? gated.command : json_pack("[s]", ""));
    if (ctest_has(test, "DISABLED")) {
        // It gets no gate, but a rule that names it is no mistake.
        free(rules_join(import->reader.rules, origin->name, NULL));
        return true;
    }
    test->requirement = gated.requirement;
    origin->source_folder = gated.source_folder;
    return case_read_gate(&import->reader, origin->name, test, error) ||
           error_prefix(error, "test '%.200s'", test->name);
}

static bool import_tests(Import *import, const json_t *tests, Error *error) {
    Manifest *manifest = import->manifest;
    size_t count = json_array_size(tests);
    if (count > MANIFEST_MAX_CASES)
        return fail_input(error, "it has %zu tests, and a suite holds at most %d", count,
                          MANIFEST_MAX_CASES);
    manifest->cases = xcalloc(count, sizeof(Case));
    manifest->ctest_tests = xcalloc(count, sizeof(CtestTest));
    manifest->case_count = count;
    import->uses_by_name = manifest_keep(manifest, json_object());
    for (size_t i = 0; i < count; i++) {
        const char *name = text_member(json_array_get(tests, i), "name");
        if (!name || !*name)
            return fail_input(error, "test %zu has no name", i + 1);
        json_object_set_new(import->uses_by_name, name, json_integer(0));
    }
    for (size_t i = 0; i < count; i++) {
        if (!import_test(import, json_array_get(tests, i), &manifest->cases[i],
                         &manifest->ctest_tests[i], error))
            return false;
    }
    return ctest_link_cases(manifest, error);
}

static bool import_folder(Import *import, const CtestRequest *request, Error *error) {
    Manifest *manifest = import->manifest;
    if (!(manifest->folder = realpath(request->folder, NULL)))
        return fail_input(error, "%s", strerror(errno));
    if (!build_settings_read(manifest->folder, &import->settings, error) ||
        !load_project(import, error))
        return false;
    if (request->has_own_timeout)
        import->settings.timeout = 0;
    const json_t *tests =
        manifest_keep(manifest, ctest_list(manifest->folder, request->configuration, NULL, error));
    return tests &&
           ctest_check_count(manifest->folder, request->configuration, json_array_size(tests),
                             error) &&
           (json_array_size(tests) ||
            fail_input(error, "CTest lists no test; was the build configured without them?")) &&
           import_tests(import, tests, error);
}

Manifest *ctest_import(const CtestRequest *request, Error *error) {
    Manifest *manifest = manifest_new(request->folder);
    if (!import_folder(&(Import){.manifest = manifest}, request, error)) {
        error_prefix(error, "--ctest %s", request->folder);
        manifest_free(manifest);
        return NULL;
    }
    manifest_warn_of_rules(manifest);
    return manifest;
}
