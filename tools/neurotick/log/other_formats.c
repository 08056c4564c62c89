/* Knows the kinds of log that the Python package converts. */
#include <dirent.h>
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
    {"\x28\xb5\x2f\xfd", "compressed with zstd, as a ROS 2 bag can be", "ros"},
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

/* That of the first file in it that has one. */
static const format *format_of_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    const format *found = NULL;
    for (const struct dirent *entry = NULL; !found && (entry = readdir(folder));) {
        char inner[PATH_MAX];
        snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name);
        found = format_of(inner);
    }
    closedir(folder);
    return found;
}

/* In single quotes, so that a shell takes it as it is. */
static void append_quoted(nt_failure *failure, const char *path) {
    nt_failure_append(failure, "'%s", *path == '-' ? "./" : "");
    for (; *path; ++path)
        nt_failure_append(failure, *path == '\'' ? "'\\'%c" : "%c", *path);
    nt_failure_append(failure, "'");
}

void log_explain_format(const char *path, int64_t period_ns, nt_failure *failure) {
    const format *found = format_of(path);
    found = found ? found : format_of_folder(path);
    if (!found)
        return;
    nt_failure_set(failure, NT_FAILED_DATA, &(nt_place){path, 0, 0},
                   "is %s. With the Python package's extra `neurotick[%s]`, make a table of it: "
                   "python3 -m neurotick convert ",
                   found->name, found->extra);
    append_quoted(failure, path);
    nt_failure_append(failure, " --period %.10gms --output log.csv", (double)period_ns / 1e6);
}
