#include "host/os/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/util/alloc.h"

const char *environment_value(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

Mask environment_mask(void) {
    return (Mask){.visible = getenv("CUDA_VISIBLE_DEVICES"), .order = getenv("CUDA_DEVICE_ORDER")};
}

static bool is_named_in(const char *variable, const char *const *settings) {
    for (; settings && *settings; settings++) {
        size_t length = strcspn(*settings, "=");
        if (strncmp(variable, *settings, length) == 0 && variable[length] == '=')
            return true;
    }
    return false;
}

char **environment_with(const char *const *settings) {
    size_t count = 0;
    for (char **variable = environ; *variable; variable++)
        count++;
    for (size_t i = 0; settings && settings[i]; i++)
        count++;
    char **variables = xcalloc(count + 1, sizeof *variables);
    char **end = variables;
    for (char **variable = environ; *variable; variable++) {
        if (!is_named_in(*variable, settings))
            *end++ = *variable;
    }
    for (; settings && *settings; settings++) {
        if (strchr(*settings, '='))
            *end++ = (char *)*settings;
    }
    return variables;
}
