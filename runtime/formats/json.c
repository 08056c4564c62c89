/* Small additions to jansson. */
#include "runtime/formats/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *nt_json_text(const char *text) {
    json_t *value = json_string(text);
    char *plain = value ? NULL : strdup(text);
    for (char *c = plain; c && *c; ++c)
        *c = (char)((unsigned char)*c < 128 ? *c : '?');
    value = plain ? json_string(plain) : value;
    free(plain);
    return value;
}

json_t *nt_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

char *nt_json_finish(json_t *value, bool indented) {
    char *text = json_dumps(
        value, (size_t)((indented ? JSON_INDENT(2) : JSON_COMPACT) | JSON_REAL_PRECISION(7)));
    json_decref(value);
    return text;
}
