#include "daemon/service/options.h"

#include <stdio.h>
#include <string.h>

#include "core/util/alloc.h"
#include "core/util/arguments.h"
#include "core/util/text.h"
#include "host/probe/probe.h"

#define DEFAULT_PROBE_INTERVAL 900.0
#define DEFAULT_DEEP_INTERVAL 86400.0
#define DEFAULT_IDLE_SECONDS 30.0
#define DEFAULT_MAX_CONNECTIONS 1024
#define MOST_CONNECTIONS 65536

static const Option known[] = {
    {"listen", "ADDRESS",
     .help = "HOST:PORT, [IPv6]:PORT or unix:PATH; repeatable (" DEFAULT_LISTEN ")"},
    {"state-dir", "DIR", .help = "where the snapshot and the history are kept (/var/lib/gpucap)"},
    {"probe-timeout", "SECONDS", .help = "the deadline of one step of a probe (30)"},
    {"probe-interval", "SECONDS", .help = "how often to probe when nothing has changed (900)"},
    {"deep", .help = "also measure the throughput of idle GPUs"},
    {"deep-interval", "SECONDS", .help = "how old a measurement may get, with --deep (86400)"},
    {"forget-lost", .help = "forget GPUs that have gone since the last run"},
    {"nfd-file", "FILE", .help = "keep node-feature-discovery labels fresh in this file"},
    {"token-file", "FILE", .help = "require this bearer token"},
    {"tls-cert", "FILE", .help = "serve HTTPS with this PEM certificate chain"},
    {"tls-key", "FILE", .help = "the certificate's PEM key"},
    {"allow-unauthenticated", .help = "listen beyond loopback without a token"},
    {"allow-host", "NAME", .help = "a name under which a proxy offers the daemon; repeatable"},
    {"max-connections", "N", .help = "answer 429 beyond this many connections (1024)"},
    {"idle-timeout", "SECONDS",
     .help = "close a connection that is idle or slow for this long (30)"},
    {"version", .help = "print the version"},
    {"help", .help = "print this help", .letter = 'h'},
};

void options_print_help(void) {
    puts("Usage: gpucapd [OPTIONS]\n"
         "\n"
         "Probe this machine's GPUs, keep the result fresh, and serve it over HTTP.\n"
         "\n"
         "It stays in the foreground and logs to standard error. SIGHUP reads the token and the\n"
         "certificate again and probes; SIGUSR1 forgets lost GPUs; SIGTERM stops it.\n"
         "\n"
         "Options:");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        char usage[48];
        LINE_SET(usage, "--%s %s", known[i].name, known[i].value ? known[i].value : "");
        printf("  %-25s %s\n", usage, known[i].help);
    }
    puts("\n"
         "Examples:\n"
         "  # Then: curl 'http://" DEFAULT_LISTEN "/v1/check?require=matmul.bf16'\n"
         "  gpucapd\n"
         "  # On a free port, which the log names\n"
         "  gpucapd --listen 127.0.0.1:0 --state-dir ./state\n"
         "  # For containers, which mount the socket\n"
         "  gpucapd --listen unix:/run/gpucap/gpucapd.sock\n"
         "  # For a fleet\n"
         "  gpucapd --listen '[::]:9477' --token-file token --tls-cert cert.pem --tls-key key.pem");
}

static bool check_words(const Arguments *given, Error *error) {
    if (given->operand_count > 0)
        return fail_input(error, "unexpected argument '%.80s'", given->operands[0]);
    for (size_t i = 0; i < given->option_count; i++) {
        if (given->options[i].value && !*given->options[i].value)
            return fail_input(error, "--%s needs a value", given->options[i].name);
    }
    return true;
}

// As arguments_seconds, but 0 is refused.
static bool read_interval(const Arguments *given, const char *name, double *seconds, Error *error) {
    return arguments_seconds(given, name, seconds, error) &&
           (*seconds > 0 || fail_input(error, "--%s must be more than 0", name));
}

static bool read_list(const Arguments *given, const char *name, OptionValues *list, Error *error) {
    for (size_t i = 0; i < given->option_count; i++) {
        if (strcmp(given->options[i].name, name) != 0)
            continue;
        if (list->count == MAX_REPEATS)
            return fail_input(error, "--%s may be given %d times at most", name, MAX_REPEATS);
        list->items[list->count++] = given->options[i].value;
    }
    return true;
}

static bool check_allowed_hosts(const OptionValues *names, Error *error) {
    for (size_t i = 0; i < names->count; i++) {
        if (strpbrk(names->items[i], "/*, "))
            return fail_input(error, "--allow-host takes one host's name, not '%s'",
                              names->items[i]);
    }
    return true;
}

static bool read_options(const Arguments *given, DaemonOptions *options, Error *error) {
    *options =
        (DaemonOptions){.state_dir = arguments_value(given, "state-dir"),
                        .nfd_file = arguments_value(given, "nfd-file"),
                        .token_file = arguments_value(given, "token-file"),
                        .tls_cert = arguments_value(given, "tls-cert"),
                        .tls_key = arguments_value(given, "tls-key"),
                        .probe_timeout = DEFAULT_STEP_SECONDS,
                        .probe_interval = DEFAULT_PROBE_INTERVAL,
                        .deep_interval = DEFAULT_DEEP_INTERVAL,
                        .idle_timeout = DEFAULT_IDLE_SECONDS,
                        .max_connections = DEFAULT_MAX_CONNECTIONS,
                        .allow_unauthenticated = arguments_has(given, "allow-unauthenticated"),
                        .deep = arguments_has(given, "deep"),
                        .forget_lost = arguments_has(given, "forget-lost"),
                        .help = arguments_has(given, "help"),
                        .version = arguments_has(given, "version")};
    if (arguments_has(given, "deep-interval") && !options->deep)
        return fail_input(error, "--deep-interval needs --deep");
    return read_interval(given, "probe-timeout", &options->probe_timeout, error) &&
           read_interval(given, "probe-interval", &options->probe_interval, error) &&
           read_interval(given, "deep-interval", &options->deep_interval, error) &&
           read_interval(given, "idle-timeout", &options->idle_timeout, error) &&
           arguments_integer(given, "max-connections", 1, MOST_CONNECTIONS,
                             &options->max_connections, error) &&
           read_list(given, "listen", &options->listen, error) &&
           read_list(given, "allow-host", &options->allowed_hosts, error) &&
           check_allowed_hosts(&options->allowed_hosts, error);
}

bool options_parse(char **words, DaemonOptions *options, Error *error) {
    // The last value wins, so that an environment file can override a systemd unit's.
    const Syntax syntax = {known, COUNT_OF(known), .help_hint = "", .all_repeatable = true,
                           .option_is_no_value = true};
    Arguments given;
    bool ok = arguments_parse(&syntax, words, &given, error) && check_words(&given, error) &&
              read_options(&given, options, error);
    arguments_free(&given);
    return ok;
}
