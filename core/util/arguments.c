#include "core/util/arguments.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/alloc.h"
#include "core/util/suggest.h"
#include "core/util/text.h"

#define YEAR_SECONDS (366.0 * 24 * 3600)

typedef struct {
    const Syntax *syntax;
    char **next;
    Arguments *arguments;
    Error *error;
} Parser;

// `rest` is what follows the option in its word, or NULL.
static bool take_option(Parser *parser, const Option *option, const char *rest) {
    if (!option->value && rest)
        return fail_input(parser->error, "--%s takes no value", option->name);
    const char *value = !option->value ? NULL : rest ? rest : *parser->next;
    if (value && !rest && parser->syntax->option_is_no_value && starts_with(value, "--"))
        value = NULL;
    if (option->value && !value)
        return fail_input(parser->error, "--%s needs a value: %s", option->name, option->value);
    if (value && !rest)
        parser->next++;
    Arguments *arguments = parser->arguments;
    bool repeatable = option->repeatable || parser->syntax->all_repeatable;
    if (value && !repeatable && arguments_has(arguments, option->name))
        return fail_input(parser->error, "--%s is given twice", option->name);
    arguments->options =
        xreallocarray(arguments->options, arguments->option_count + 1, sizeof(GivenOption));
    arguments->options[arguments->option_count++] = (GivenOption){option->name, value};
    return true;
}

static bool parse_long(Parser *parser, const char *word) {
    char name[64];
    const char *equals = strchr(word, '=');
    LINE_SET(name, "%.*s", (int)strcspn(word, "="), word);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < parser->syntax->option_count; i++) {
        const Option *option = &parser->syntax->options[i];
        if (strcmp(option->name, name) == 0)
            return take_option(parser, option, equals ? equals + 1 : NULL);
        suggestion_offer(&suggestion, option->name);
    }
    if (suggestion.best)
        return fail_input(parser->error, "unknown option '--%s'; did you mean '--%s'?", name,
                          suggestion.best);
    return fail_input(parser->error, "unknown option '--%s'%s", name, parser->syntax->help_hint);
}

static bool parse_letters(Parser *parser, const char *letters) {
    for (const char *letter = letters; *letter; letter++) {
        const Option *option = NULL;
        for (size_t i = 0; i < parser->syntax->option_count; i++) {
            if (parser->syntax->options[i].letter == *letter)
                option = &parser->syntax->options[i];
        }
        if (!option)
            return fail_input(parser->error, "unknown option '-%.80s'%s", letter,
                              parser->syntax->help_hint);
        if (option->value)
            return take_option(parser, option, letter[1] ? letter + 1 : NULL);
        take_option(parser, option, NULL);
    }
    return true;
}

bool arguments_parse(const Syntax *syntax, char **words, Arguments *arguments, Error *error) {
    size_t count = 0;
    while (words[count])
        count++;
    *arguments =
        (Arguments){.operands = xcalloc(count + 1, sizeof(char *)), .trailing = words + count};
    Parser parser = {syntax, words, arguments, error};
    bool options_ended = false;
    while (*parser.next) {
        char *word = *parser.next++;
        if (options_ended || word[0] != '-' || !word[1]) {
            arguments->operands[arguments->operand_count++] = word;
        } else if (strcmp(word, "--") == 0 && syntax->takes_command) {
            arguments->trailing = parser.next;
            break;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long(&parser, word + 2)
                                    : parse_letters(&parser, word + 1))) {
            return false;
        }
    }
    return true;
}

void arguments_free(Arguments *arguments) {
    free(arguments->options);
    free(arguments->operands);
}

static const GivenOption *last_given(const Arguments *arguments, const char *name) {
    for (size_t i = arguments->option_count; i-- > 0;) {
        if (strcmp(arguments->options[i].name, name) == 0)
            return &arguments->options[i];
    }
    return NULL;
}

bool arguments_has(const Arguments *arguments, const char *name) {
    return last_given(arguments, name) != NULL;
}

const char *arguments_value(const Arguments *arguments, const char *name) {
    const GivenOption *option = last_given(arguments, name);
    return option ? option->value : NULL;
}

bool arguments_integer(const Arguments *arguments, const char *name, long lowest, long highest,
                       long *number, Error *error) {
    const char *text = arguments_value(arguments, name);
    if (!text)
        return true;
    char *end = NULL;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (end == text || *end || errno || value < lowest || value > highest)
        return fail_input(error, "--%s takes a whole number from %ld to %ld, not '%.80s'", name,
                          lowest, highest, text);
    *number = value;
    return true;
}

bool seconds_parse(const char *what, const char *text, double *seconds, Error *error) {
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0 && value <= YEAR_SECONDS))
        return fail_input(error, "%s takes a number of seconds from 0 to a year, not '%.80s'", what,
                          text);
    *seconds = value;
    return true;
}

bool arguments_seconds(const Arguments *arguments, const char *name, double *seconds,
                       Error *error) {
    const char *text = arguments_value(arguments, name);
    char option[64];
    LINE_SET(option, "--%s", name);
    return !text || seconds_parse(option, text, seconds, error);
}
