// Splits a command line into options and operands, for both gpucap and gpucapd.
// It is not getopt_long, which accepts abbreviations: each new option would break someone's script.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/util/error.h"

typedef struct {
    const char *name;  // without dashes; NULL ends a list
    const char *value; // such as "FILE"; NULL for a flag
    const char *help;
    char letter;     // the short form, or 0
    bool repeatable; // otherwise giving it twice with a value is a usage error
} Option;

typedef struct {
    const Option *options;
    size_t option_count;
    const char *help_hint;   // follows the error for an unknown option that is like no other
    bool takes_command;      // the words after "--" are a command, and not operands
    bool all_repeatable;     // no option is an error for being given twice
    bool option_is_no_value; // in "--a --b", --a lacks its value
} Syntax;

typedef struct {
    const char *name;
    const char *value; // NULL for a flag
} GivenOption;

typedef struct {
    GivenOption *options; // in the order given
    size_t option_count;
    char **operands; // NULL-terminated
    size_t operand_count;
    char **trailing; // NULL-terminated words after "--", for a command with `takes_command`
} Arguments;

// `words` ends with NULL. Call arguments_free whatever the result.
bool arguments_parse(const Syntax *syntax, char **words, Arguments *arguments, Error *error);
void arguments_free(Arguments *arguments);

bool arguments_has(const Arguments *arguments, const char *name);
// The last value given, or NULL.
const char *arguments_value(const Arguments *arguments, const char *name);
// Leaves `number` alone if the option was not given.
bool arguments_integer(const Arguments *arguments, const char *name, long lowest, long highest,
                       long *number, Error *error);
// Leaves `seconds` alone if the option was not given.
bool arguments_seconds(const Arguments *arguments, const char *name, double *seconds, Error *error);

// Reads a number of seconds, from 0 to a year. `what` names the option or variable in the error.
bool seconds_parse(const char *what, const char *text, double *seconds, Error *error);
