#include "runner/cli/source.h"

#include <stdlib.h>
#include <string.h>

#include "core/profile/profile.h"
#include "core/snapshot/snapshot_json.h"
#include "core/util/alloc.h"
#include "host/cache/cache.h"
#include "host/discovery/libraries.h"
#include "host/os/environment.h"
#include "host/os/files.h"
#include "runner/cli/caller_packages.h"
#include "runner/cli/output.h"
#include "runner/cli/remote.h"
#include "runner/cli/source_on_demand.h"

#define PROFILE_PREFIX "profile:"
#define LOCAL_LABEL "local"

static const char *setting(const Arguments *arguments, const char *option, const char *variable) {
    const char *value = arguments_value(arguments, option);
    return value ? value : environment_value(variable);
}

// The option wins over the variable.
static bool read_seconds(const Arguments *arguments, const char *name, const char *variable,
                         double *seconds, Error *error) {
    const char *text = arguments_has(arguments, name) ? NULL : environment_value(variable);
    return text ? seconds_parse(variable, text, seconds, error)
                : arguments_seconds(arguments, name, seconds, error);
}

static bool source_probe_options(const Arguments *arguments, ProbeOptions *options, Error *error) {
    *options = probe_default_options();
    options->mask = environment_mask();
    if (!read_seconds(arguments, "max-age", "GPUCAP_MAX_AGE", &options->max_age_seconds, error) ||
        !read_seconds(arguments, "probe-timeout", "GPUCAP_PROBE_TIMEOUT", &options->step_seconds,
                      error))
        return false;
    if (options->step_seconds <= 0)
        return fail_input(error, "the probe's time-out must be above 0 seconds");
    // Ignoring a misspelt folder would test other libraries than were asked for.
    return libraries_check_path(error);
}

// The length of NAME in a setting of the form NAME:FACT=VALUE, or 0.
static size_t target_length(const char *setting) {
    size_t length = strcspn(setting, ":=");
    return setting[length] == ':' ? length : 0;
}

// `name` is the one by which --set can single this profile out, or NULL.
static Snapshot *load_profile(const Arguments *arguments, const char *names, const char *name,
                              Error *error) {
    const char **settings = xcalloc(arguments->option_count + 1, sizeof *settings);
    size_t count = 0;
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (strcmp(arguments->options[i].name, "set") != 0)
            continue;
        const char *setting = arguments->options[i].value;
        size_t length = name ? target_length(setting) : 0;
        if (!length)
            settings[count++] = setting;
        else if (strlen(name) == length && strncmp(name, setting, length) == 0)
            settings[count++] = setting + length + 1;
    }
    Snapshot *snapshot = profile_snapshot(names, settings, count, error);
    free(settings);
    return snapshot;
}

static Snapshot *load_file(const char *path, Error *error) {
    Text bytes = {0};
    Snapshot *snapshot = NULL;
    if (file_read(path, SNAPSHOT_MAX_BYTES, &bytes, error)) {
        snapshot = snapshot_parse(text_string(&bytes), bytes.length, error);
        if (!snapshot)
            error_prefix(error, "%s", path);
    }
    text_free(&bytes);
    return snapshot;
}

static Snapshot *load(const Arguments *arguments, const char *location, Error *error) {
    if (!*location) {
        fail_input(error, "the name of a snapshot's file or URL is empty");
        return NULL;
    }
    if (!is_remote_location(location))
        return load_file(location, error);
    RemoteOptions options = {.token_file = setting(arguments, "token-file", "GPUCAP_TOKEN_FILE"),
                             .ca_file = setting(arguments, "ca-file", "GPUCAP_CA_FILE")};
    return remote_snapshot(location, &options, error);
}

// Removes a URL's user and password, since labels are printed in reports.
static char *label_for(const char *location) {
    const char *scheme = strstr(location, "://");
    const char *host = scheme ? scheme + strlen("://") : location;
    const char *at = scheme ? memrchr(host, '@', strcspn(host, "/")) : NULL;
    return at ? xasprintf("%.*s%s", (int)(host - location), location, at + 1) : xstrdup(location);
}

static bool read_wait(double *seconds, Error *error) {
    const char *text = environment_value("GPUCAP_WAIT");
    return !text || seconds_parse("GPUCAP_WAIT", text, seconds, error);
}

static Source *source_new(const char *label, Snapshot *snapshot, bool masked) {
    if (!snapshot)
        return NULL;
    Source *source = xcalloc(1, sizeof *source);
    source->label = label_for(label);
    source->snapshot = snapshot;
    source->probing = probe_default_options();
    source->wait_seconds = DEFAULT_WAIT_SECONDS;
    Error checked_before;
    read_wait(&source->wait_seconds, &checked_before);
    source->masked = masked;
    if (masked) {
        source->mask = environment_mask();
        view_open(&source->view, snapshot, source->mask);
    } else {
        view_open_all(&source->view, snapshot);
    }
    source_enable_on_demand(source);
    return source;
}

Health source_check_health(Source *source, bool fresh) {
    Health health = {0};
    if (source->local)
        health = health_check(&source->probing, &source->view, fresh);
    if (health.gone) {
        source->view.status = HOST_ERROR;
        LINE_SET(source->view.reason, "%s", health.reason);
    }
    return health;
}

// Opens this machine. If `deep_problem` is not NULL, it probes anew and ignores kept snapshots.
static Source *open_local(const Arguments *arguments, bool masked, Error *deep_problem,
                          Error *error) {
    ProbeOptions options;
    if (!source_probe_options(arguments, &options, error))
        return NULL;
    if (!masked)
        options.mask = (Mask){0};
    Error warning;
    options.deep = arguments_has(arguments, "deep");
    Snapshot *snapshot = deep_problem ? cache_refresh(&options, deep_problem, &warning)
                                      : cache_snapshot(&options, &warning);
    options.deep = false;
    Source *source = source_new(LOCAL_LABEL, snapshot, masked);
    if (warning.status != EXIT_OK)
        print_warning("the result is not kept: %s", warning.message);
    source->local = true;
    source->probing = options;
    if (arguments_has(arguments, "expect") || environment_value("GPUCAP_EXPECT"))
        source_check_health(source, false);
    return source;
}

static Source *open_given(const Arguments *arguments, const GivenOption *option, const char *name,
                          bool masked, Error *error) {
    Snapshot *snapshot = strcmp(option->name, "profile") == 0
                             ? load_profile(arguments, option->value, name, error)
                             : load(arguments, option->value, error);
    return source_new(option->value, snapshot, masked);
}

static Source *open_default(const Arguments *arguments, bool masked, Error *error) {
    const char *location = environment_value("GPUCAP_FROM");
    if (!location)
        return open_local(arguments, masked, NULL, error);
    Source *source = source_new(location, load(arguments, location, error), masked);
    if (!source)
        error_prefix(error, "GPUCAP_FROM");
    return source;
}

static bool names_source(const GivenOption *option) {
    return strcmp(option->name, "from") == 0 || strcmp(option->name, "profile") == 0;
}

// Takes the settings of packages, which need no profile, and checks the rest.
static bool read_settings(const Arguments *arguments, Error *error) {
    for (size_t i = 0; i < arguments->option_count; i++) {
        const GivenOption *option = &arguments->options[i];
        if (strcmp(option->name, "set") != 0)
            continue;
        if (!setting_names_package(option->value) && !arguments_has(arguments, "profile"))
            return fail_input(error, "--set changes a profile, so it needs --profile");
        if (setting_names_package(option->value) && !caller_packages_set(option->value, error))
            return false;
    }
    double seconds = 0;
    return read_wait(&seconds, error);
}

Source *source_open(const Arguments *arguments, Error *error) {
    if (arguments_has(arguments, "from") && arguments_has(arguments, "profile")) {
        fail_input(error, "give --from or --profile, not both");
        return NULL;
    }
    if (!read_settings(arguments, error))
        return NULL;
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (names_source(&arguments->options[i]))
            return open_given(arguments, &arguments->options[i], NULL, true, error);
    }
    return open_default(arguments, true, error);
}

Source *source_open_anew(const Arguments *arguments, Error *deep_problem, Error *error) {
    return open_local(arguments, true, deep_problem, error);
}

bool location_is_profile(const char *location) {
    return starts_with(location, PROFILE_PREFIX);
}

Source *source_open_location(const Arguments *arguments, const char *location, Error *error) {
    if (!location)
        return open_local(arguments, false, NULL, error);
    Snapshot *snapshot =
        location_is_profile(location)
            ? load_profile(arguments, location + strlen(PROFILE_PREFIX), NULL, error)
            : load(arguments, location, error);
    return source_new(location, snapshot, false);
}

void source_free(Source *source) {
    if (!source)
        return;
    snapshot_free(source->snapshot);
    free(source->label);
    free(source->name);
    free(source);
}

// Gives each source's option a name of its own, in an object that maps it to the option's position.
static json_t *name_sources(const Arguments *arguments) {
    json_t *names = json_object();
    for (size_t i = 0; i < arguments->option_count; i++) {
        if (!names_source(&arguments->options[i]))
            continue;
        char *label = label_for(arguments->options[i].value);
        char name[PATH_MAX];
        LINE_SET(name, "%s", label);
        for (int number = 2; json_object_get(names, name); number++)
            LINE_SET(name, "%.4000s-%d", label, number);
        json_object_set_new(names, name, json_integer((json_int_t)i));
        free(label);
    }
    return names;
}

static bool check_targets(const Arguments *arguments, const json_t *names, Error *error) {
    for (size_t i = 0; i < arguments->option_count; i++) {
        const char *setting = arguments->options[i].value;
        int length = strcmp(arguments->options[i].name, "set") ? 0 : (int)target_length(setting);
        if (!length)
            continue;
        char name[PATH_MAX];
        LINE_SET(name, "%.*s", length, setting);
        const json_t *position = json_object_get(names, name);
        if (!position ||
            strcmp(arguments->options[json_integer_value(position)].name, "profile") != 0)
            return fail_input(error, "--set %.200s: no --profile is named '%.200s'", setting, name);
        if (setting_names_package(setting + length + 1))
            return fail_input(error,
                              "--set %.200s: packages are the caller's, and so the same on "
                              "every machine",
                              setting);
    }
    return true;
}

// `source` is NULL if opening it failed with `error`.
static bool add_source(Sources *sources, Source *source, const char *name, bool may_leave_out,
                       Error *error) {
    if (source && may_leave_out && source->view.status == HOST_ERROR) {
        fail_fault(error, "the host is in error: %s", source->view.reason);
        source_free(source);
        source = NULL;
    }
    if (source) {
        source->name = xstrdup(name ? name : source->label);
        source->view.assume_idle = true;
        sources->items[sources->count++] = source;
    } else if (may_leave_out && error->status == EXIT_ERROR) {
        print_warning("%s is left out: %s", name ? name : "the machine", error->message);
        *error = (Error){0};
        sources->unanswered++;
    } else {
        return false;
    }
    return true;
}

static bool open_all(const Arguments *arguments, bool masked, bool may_leave_out, Sources *sources,
                     Error *error) {
    *sources = (Sources){.items = xcalloc(arguments->option_count + 1, sizeof(Source *))};
    json_t *names = name_sources(arguments);
    bool good = check_targets(arguments, names, error) && read_settings(arguments, error);
    const char *name = NULL;
    json_t *position = NULL;
    json_object_foreach(names, name, position) {
        const GivenOption *option = &arguments->options[json_integer_value(position)];
        good = good && add_source(sources, open_given(arguments, option, name, masked, error), name,
                                  may_leave_out, error);
    }
    if (good && !json_object_size(names))
        good =
            add_source(sources, open_default(arguments, masked, error), NULL, may_leave_out, error);
    json_decref(names);
    if (!good)
        sources_free(sources);
    return good;
}

bool sources_open(const Arguments *arguments, bool masked, Sources *sources, Error *error) {
    return open_all(arguments, masked, false, sources, error);
}

bool sources_open_answering(const Arguments *arguments, Sources *sources, Error *error) {
    return open_all(arguments, false, true, sources, error);
}

void sources_free(Sources *sources) {
    for (size_t i = 0; i < sources->count; i++)
        source_free(sources->items[i]);
    free(sources->items);
    *sources = (Sources){0};
}
