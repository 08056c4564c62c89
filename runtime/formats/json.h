/* What jansson leaves to its callers: text and numbers that JSON has no room for. */
#ifndef NT_RUNTIME_FORMATS_JSON_H
#define NT_RUNTIME_FORMATS_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* If it is not UTF-8, each byte past ASCII becomes '?'. */
json_t *nt_json_text(const char *text);

/* null if it is not finite. */
json_t *nt_json_number(double value);

/* Releases `value`, and returns its text for the caller to free; or NULL. */
char *nt_json_finish(json_t *value, bool indented);

#endif
