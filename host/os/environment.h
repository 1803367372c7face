// What the process's environment variables ask for.
#pragma once

#include "core/snapshot/view.h"

// NULL where the variable is unset or empty.
const char *environment_value(const char *name);
// CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER.
Mask environment_mask(void);

// The process's variables after `settings`, a NULL-terminated list (or NULL) in which "NAME=VALUE"
// sets one and "NAME" unsets it. The caller frees the array, which borrows its strings.
char **environment_with(const char *const *settings);
