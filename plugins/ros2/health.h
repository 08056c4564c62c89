/* Says in a sentence what is wrong with a topic. A sentence stays the same while its cause does. */
#ifndef NT_PLUGINS_ROS2_HEALTH_H
#define NT_PLUGINS_ROS2_HEALTH_H

#include "graph.h"
#include "publication.h"
#include "subscription.h"

/* As in a DiagnosticStatus. */
typedef enum level {
    LEVEL_OK,
    LEVEL_WARN,
    LEVEL_ERROR
} level;

typedef struct health {
    level level;
    bool is_early; /* discovery may yet put it right, so it is no news */
    char text[LINE_BYTES];
} health;

/* What the last look at a topic found, and what is needed for the next. It starts zeroed. */
typedef struct checkup {
    health health;
    char told[LINE_BYTES]; /* the text that was last logged */
    bool was_sound;
    int64_t matched_ns; /* since when it has had a peer, or 0 */
    uint64_t beats;     /* these two start the span over which the clock's rate is measured */
    int64_t beat_ns;
    char wrong_rate[LINE_BYTES];
} checkup;

/* `joined_ns` is when the node joined its domain. */
void check_subscription(checkup *self, subscription *of, const ros_graph *graph, int64_t joined_ns);
void check_publication(checkup *self, const publication *of, const ros_graph *graph,
                       int64_t joined_ns);

#endif
