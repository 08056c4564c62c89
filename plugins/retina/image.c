/* Reads image files, through stb_image if the build has that. */
#include "retina.h"

#ifdef WITH_STB
#include <stb_image.h>
#include <stdio.h>

bool retina_image_read(const nt_plugin_host *host, size_t index, retina_frame *frame) {
    const char *path = host->file(host, "images", index);
    int columns = 0;
    int rows = 0;
    int channels = 0;
    const uint8_t *pixels = *path ? stbi_load(path, &columns, &rows, &channels, 0) : NULL;
    *frame = (retina_frame){pixels, (size_t)rows, (size_t)columns, (size_t)channels};
    if (pixels && rows > 0 && columns > 0)
        return true;
    retina_image_free(frame);
    char message[600];
    snprintf(message, sizeof message,
             "%.500s is not a whole PNG, JPEG, BMP, GIF or binary PNM image", path);
    host->refuse(host, "images", message);
    return false;
}

void retina_image_free(retina_frame *frame) {
    stbi_image_free((void *)frame->pixels);
}
#else
bool retina_image_read(const nt_plugin_host *host, size_t index, retina_frame *frame) {
    (void)index;
    (void)frame;
    host->refuse(host, "images", "this build reads no image files; build it again with libstb-dev");
    return false;
}

void retina_image_free(retina_frame *frame) {
    (void)frame;
}
#endif
