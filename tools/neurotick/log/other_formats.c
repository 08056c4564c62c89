/* Knows the kinds of log that the Python package converts. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/neurotick/log/reader.h"

typedef struct format {
    const char *start; /* of the file */
    const char *name;
    const char *extra; /* of the package */
} format;

static const format formats[] = {
    {"\x89MCAP", "an MCAP file", "ros"},
    {"SQLite format 3", "a ROS 2 bag", "ros"},
    {"rosbag2_bagfile_information", "a ROS 2 bag", "ros"},
    {"#ROSBAG V", "a ROS 1 bag", "ros"},
    {"ULog\x01\x12\x35", "a PX4 ULog", "ulog"},
    {"PAR1", "a Parquet file", "parquet"},
};

/* A pipe is not opened again. */
static const format *format_of(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return NULL;
    char start[32] = "";
    const size_t count = fread(start, 1, sizeof start, file);
    fclose(file);
    for (const format *f = formats; f < formats + NT_COUNT(formats); ++f) {
        if (count >= strlen(f->start) && memcmp(start, f->start, strlen(f->start)) == 0)
            return f;
    }
    return NULL;
}

/* In single quotes, so that a shell takes it as it is. */
static void append_quoted(nt_failure *failure, const char *path) {
    nt_failure_append(failure, "'%s", *path == '-' ? "./" : "");
    for (; *path; ++path)
        nt_failure_append(failure, *path == '\'' ? "'\\'%c" : "%c", *path);
    nt_failure_append(failure, "'");
}

void log_explain_format(const char *path, int64_t period_ns, nt_failure *failure) {
    char metadata[PATH_MAX];
    snprintf(metadata, sizeof metadata, "%s/metadata.yaml", path);
    const format *found = format_of(path);
    found = found ? found : format_of(metadata);
    if (!found)
        return;
    nt_failure_set(failure, NT_FAILED_DATA, &(nt_place){path, 0, 0},
                   "is %s. With the Python package's extra `neurotick[%s]`, make a table of it: "
                   "python3 -m neurotick convert ",
                   found->name, found->extra);
    append_quoted(failure, path);
    nt_failure_append(failure, " --period %.10gms --output log.csv", (double)period_ns / 1e6);
}
