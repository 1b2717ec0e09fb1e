/* What the stand-in radio libraries share: an antenna, a clock, a ring of USB transfers, faults.
 *
 * A test steers a stand-in through files in the folder that FOBPRINT_STANDIN names:
 *   loop   samples, played round and round; without it, a 32-bit counter, one step a sample pair
 *   once   samples that replace the loop for their length, after which the file is gone
 *   fault  stall, unplug, busy, or overrun (which loses one block, as a crowded bus would)
 *   log    written here: each setting, as name=value
 */
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char folder[PATH_MAX - 16];
static atomic_uint shortfalls;

static void find_folder(void) {
    const char *name = getenv("FOBPRINT_STANDIN");
    snprintf(folder, sizeof folder, "%s", name ? name : "/nonexistent");
}

static const char *path_of(const char *name) {
    static _Thread_local char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static int has_fault(const char *name) {
    char text[16] = {0};
    int file = open(path_of("fault"), O_RDONLY);
    if (file < 0) return 0;
    int found = read(file, text, sizeof text - 1) > 0 && strcmp(text, name) == 0;
    close(file);
    return found;
}

/* Returns whether the radio was there to take the setting. */
static int note(const char *name, double value) {
    FILE *log = fopen(path_of("log"), "a");
    if (log) {
        fprintf(log, "%s=%.0f\n", name, value);
        fclose(log);
    }
    return !has_fault("unplug");
}

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static void sleep_until(double time_s) {
    struct timespec until = {(time_t)time_s, (long)((time_s - (time_t)time_s) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL)) continue;
}

typedef struct {
    uint8_t *bytes;
    size_t size;
} Tape;

static Tape load(const char *name) {
    Tape tape = {0};
    struct stat status;
    int file = open(path_of(name), O_RDONLY);
    if (file < 0) return tape;
    if (fstat(file, &status) == 0 && (tape.size = status.st_size))
        tape.bytes = mmap(NULL, tape.size, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    return tape;
}

static void unload(Tape *tape) {
    if (tape->size) munmap(tape->bytes, tape->size);
    *tape = (Tape){0};
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static void fill(uint8_t *block, size_t size, uint64_t position, Tape loop) {
    if (!loop.size) {
        uint32_t *words = (uint32_t *)block;
        for (uint32_t i = 0; i < size / 4; i++) words[i] = (uint32_t)(position / 4) + i;
        return;
    }
    for (size_t done = 0, count; done < size; done += count) {
        size_t start = (position + done) % loop.size;
        memcpy(block + done, loop.bytes + start, count = least(size - done, loop.size - start));
    }
}

/* Delivers blocks in real time until `running` falls or the radio is unplugged. As on USB, a
 * transfer can fill again only once its callback has returned; what comes before then is lost. */
static void pump(double rate_hz, size_t size, int transfers, atomic_int *running,
                 int (*deliver)(uint8_t *block, size_t size)) {
    uint8_t *block = malloc(size);
    double *submitted_s = calloc(transfers, sizeof(double));
    double bytes_per_s = 2 * rate_hz, origin_s = now_s();
    Tape loop = load("loop"), once = {0};
    uint64_t position = 0, played = 0;
    for (int slot = 0; *running; slot = (slot + 1) % transfers, position += size) {
        double late_s = submitted_s[slot] - (origin_s + position / bytes_per_s);
        uint64_t lost = late_s > 0 ? (uint64_t)(late_s * bytes_per_s) / 4 * 4 : 0;
        if (has_fault("overrun") && unlink(path_of("fault")) == 0) lost += size;
        shortfalls += lost > 0;
        position += lost;
        sleep_until(origin_s + (position + size) / bytes_per_s);
        if (has_fault("unplug")) break;
        if (has_fault("stall")) continue;

        fill(block, size, position, loop);
        played += lost;
        if (played >= once.size) {
            unload(&once);
            played = 0;
            if ((once = load("once")).size) unlink(path_of("once"));
        }
        if (once.size) memcpy(block, once.bytes + played, least(size, once.size - played));
        played += size;
        if (deliver(block, size)) break;
        submitted_s[slot] = now_s();
    }
    unload(&loop);
    unload(&once);
    free(submitted_s);
    free(block);
}
