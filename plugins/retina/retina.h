/* What the retina's files share. */
#ifndef NT_PLUGINS_RETINA_RETINA_H
#define NT_PLUGINS_RETINA_RETINA_H

#include <neurotick/plugin.h>

/* Where a neuron looks, within the unit square from the top left. Both are NaN if it is blind. */
typedef struct retina_point {
    double x;
    double y;
} retina_point;

/* Rows of 8-bit pixels: grey, RGB, or either with an alpha that is passed over. */
typedef struct retina_frame {
    const uint8_t *pixels;
    size_t rows;
    size_t columns;
    size_t channels;
} retina_frame;

/* A point for each member of the group, from the parameter `coordinates` or `grid`. NULL if it
 * fails. */
retina_point *retina_place(const nt_plugin_host *host, const char *node, nt_plugin_group group);

/* Reads one of the parameter `images`. If that succeeds, the frame needs retina_image_free. */
bool retina_image_read(const nt_plugin_host *host, size_t index, retina_frame *frame);
void retina_image_free(retina_frame *frame);

#endif
