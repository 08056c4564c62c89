/* `retina`: drives a group of neurons by the brightness of the pixel that each one looks at. */
#include "retina.h"

#include <math.h>
#include <string.h>

#define MAX_CHANNELS 4

/* The camera's latest frame. It is the state, so that an edit does not make an old one new. */
typedef struct sighting {
    uint64_t number;
    int64_t sent_ns;
    uint64_t age;
} sighting;

typedef struct retina {
    const nt_plugin_host *host;
    const nt_plugin_port *input;
    const retina_point *points;
    size_t count;
    double gain;
    float *drives; /* [images, count], or of the camera's latest frame */
    size_t images;
    uint64_t hold;

    nt_inbox *camera;
    uint64_t timeout; /* 0 for none */
    sighting *latest;
    uint64_t looked_at; /* the number of the frame that `drives` has */
    bool dark;          /* since the last good frame, for a reason that it has logged */
} retina;

static void look_at(const retina *self, retina_frame frame, float *drive) {
    for (size_t i = 0; i < self->count; ++i) {
        const retina_point point = self->points[i];
        if (isnan(point.x))
            continue;
        const size_t row = (size_t)(point.y * (double)(frame.rows - 1) + 0.5);
        const size_t column = (size_t)(point.x * (double)(frame.columns - 1) + 0.5);
        const uint8_t *pixel = frame.pixels + (row * frame.columns + column) * frame.channels;
        const double brightness = frame.channels < 3
                                      ? pixel[0]
                                      : 0.2126 * pixel[0] + 0.7152 * pixel[1] + 0.0722 * pixel[2];
        drive[i] = (float)(self->gain * brightness / 255);
    }
}

/* Only their drives are kept. */
static void read_images(retina *self) {
    const nt_plugin_host *host = self->host;
    self->hold = host->ticks(host, "hold", "1s");
    if (!self->hold)
        host->refuse(host, "hold", "'hold' must be above 0");
    retina_frame frame;
    for (size_t i = 0; i < self->images && retina_image_read(host, i, &frame); ++i) {
        look_at(self, frame, self->drives + i * self->count);
        retina_image_free(&frame);
    }
}

static void *create(const nt_plugin_host *host) {
    retina *self = host->allocate(host, 1, sizeof *self);
    if (!self)
        return NULL;
    const char *node = host->text(host, "node", "");
    const nt_plugin_group group = host->group(host, node, host->text(host, "group", NULL));
    self->host = host;
    self->count = group.count;
    self->gain = host->number(host, "gain", "0.2", -1e9, 1e9);
    self->input =
        host->feed(host, host->text(host, "input", host->name), group.count, NT_PLUGIN_LEVEL);
    self->images = host->count(host, "images");
    self->drives =
        host->allocate(host, self->images ? self->images : 1, group.count * sizeof *self->drives);
    self->points = retina_place(host, node, group);
    if (host->refused(host))
        return self;
    if (self->images) {
        read_images(self);
    } else {
        self->camera = host->inbox(host, host->text(host, "inbox", host->name));
        self->timeout = host->ticks(host, "timeout", "0s");
    }
    return self;
}

static void go_dark(retina *self, const char *reason) {
    memset(self->drives, 0, self->count * sizeof *self->drives);
    if (!self->dark)
        self->host->log(self->host, reason);
    self->dark = true;
}

static void activate(void *plugin) {
    retina *self = plugin;
    if (self->camera)
        self->latest = self->host->state(self->host, sizeof *self->latest, 1);
}

static void take_frame(retina *self) {
    const nt_plugin_parcel *parcel = self->host->latest(self->host, self->camera);
    sighting *latest = self->latest;
    if (parcel && (parcel->number != latest->number || parcel->sent_ns != latest->sent_ns))
        *latest = (sighting){parcel->number, parcel->sent_ns, 0};
    else
        ++latest->age;
    if (self->timeout && latest->age >= self->timeout) {
        go_dark(self, "no frame came within 'timeout', so it sees black");
        return;
    }
    if (!parcel || parcel->number == self->looked_at)
        return;
    const retina_frame frame = {parcel->data, parcel->shape[0], parcel->shape[1], parcel->shape[2]};
    self->looked_at = parcel->number;
    if (!frame.rows || !frame.columns || !frame.channels || frame.channels > MAX_CHANNELS ||
        parcel->bytes / frame.channels / frame.rows < frame.columns) {
        go_dark(self,
                "a frame's shape must be its rows, columns and 1 to 4 channels, and fit its bytes");
        return;
    }
    self->dark = false;
    look_at(self, frame, self->drives);
}

static void before_act(void *plugin, uint64_t tick) {
    retina *self = plugin;
    const nt_plugin_host *host = self->host;
    if (!self->camera) {
        host->write(host, self->input,
                    self->drives + tick / self->hold % self->images * self->count);
        return;
    }
    take_frame(self);
    const uint32_t seen = self->latest->age ? NT_PLUGIN_REPEAT : NT_PLUGIN_READING;
    host->write_as(host, self->input, self->drives,
                   self->dark || !self->looked_at ? NT_PLUGIN_STAND_IN : seen);
}

const nt_plugin_class nt_plugin_entry = {NT_PLUGIN_HEAD, .id = "retina", .create = create,
                                         .activate = activate, .before_act = before_act};
