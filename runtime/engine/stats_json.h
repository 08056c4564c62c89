/* An engine's statistics as JSON. */
#ifndef NT_RUNTIME_ENGINE_STATS_JSON_H
#define NT_RUNTIME_ENGINE_STATS_JSON_H

#include <neurotick/neurotick.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both are for any thread, and NULL when out of memory. */
struct json_t *nt_stats_object(const nt_engine *engine);

/* Its text, for the caller to free. The stream's has the histogram too. */
char *nt_stats_json(const nt_engine *engine, bool for_stream);

#ifdef __cplusplus
}
#endif

#endif
