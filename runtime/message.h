/* The error strings that the API returns. */
#pragma once

#include "runtime/base.h"

#if !defined(INGOT_NO_HEAP)
/* Returns null for a null cause, and otherwise "function: cause" for the caller to free. Null would mean
 * success and no other pointer may be freed, so a process that cannot find these few bytes ends. */
static char *error_message(const char *function, const char *cause)
{
    if (!cause)
        return NULL;
    const size_t size = strlen(function) + strlen(cause) + 3;
    char *message = (char *)malloc(size);

    if (!message)
        abort();
    snprintf(message, size, "%s: %s", function, cause);
    return message;
}
#endif
