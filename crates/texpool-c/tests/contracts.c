/* What the header promises. Usage: contracts CAR.txd SKIN.txd, whose textures named "body" are red and blue. */
#include <string.h>

#include "../examples/check.h"

static TexpoolPool *pool;
static int changes, events[5], releases, logs;
static char file[1 << 18];
static size_t file_length;

static void on_change(void *user, TexpoolTexture texture, void *old_view, void *new_view) {
    EXPECT(user == &changes && old_view != new_view);
    EXPECT(texpool_next_frame(pool) == TEXPOOL_ERROR_BUSY && texpool_destroy(pool) == TEXPOOL_ERROR_BUSY);
    EXPECT(!texpool_select(pool, texture, 1) && (!new_view || texpool_info(pool, texture, NULL, NULL) == TEXPOOL_OK));
    changes++;
}

static void on_event(void *user, uint32_t event, TexpoolTexture texture, const char *message) {
    EXPECT((event == TEXPOOL_EVENT_LOADED) == (message[0] == 0));
    events[event]++;
}

static void on_log(void *user, const char *message) {
    logs += strstr(message, "the host could not read it") != NULL;
}

static void keep(void *user, const void *bytes, size_t length) {
    EXPECT(length <= sizeof file);
    memcpy(file, bytes, file_length = length);
}

static bool read_headers_only(void *user, uint64_t offset, void *buffer, size_t count) {
    memcpy(buffer, file + offset, count);
    return count < 1000;
}

static void release(void *user) {
    __atomic_add_fetch(&releases, 1, __ATOMIC_SEQ_CST);
}

/* The first colour of the first block. */
static int colour_of(TexpoolTexture texture) {
    const void *texels;
    CHECK(texpool_wait(pool, texture, TEXPOOL_FULL_DETAIL));
    CHECK(texpool_heap_texels(pool, texture, 0, 0, &texels, NULL));
    return *(const uint16_t *)texels;
}

static void bad_arguments_are_errors(const char *path) {
    TexpoolPool *other;
    TexpoolTexture stale, foreign, texture = 5;
    TexpoolLayer layer;
    size_t count;
    CHECK(texpool_create(NULL, NULL, &other));
    CHECK(texpool_load(other, path, NULL, &foreign));
    CHECK(texpool_load(pool, path, NULL, &stale));
    CHECK(texpool_release(pool, stale, 0));
    const uint64_t bad[] = {0, stale, foreign, UINT64_MAX, 1, 4ull << 32, stale + 1};
    for (size_t index = 0; index < sizeof bad / sizeof *bad; index++) {
        uint64_t handle = bad[index];
        TexpoolSubject subject = {handle, 0};
        const TexpoolStatus statuses[] = {
            texpool_release(pool, handle, 0),       texpool_close(pool, handle, 0),
            texpool_wait(pool, handle, 1),          texpool_pin(pool, handle, 1),
            texpool_unpin(pool, handle),            texpool_prefetch(pool, handle, 1),
            texpool_set_priority(pool, handle, 9),  texpool_info(pool, handle, NULL, NULL),
            texpool_remove_layer(pool, handle),     texpool_residency(pool, handle, NULL, NULL),
            texpool_release_owner(pool, handle),    texpool_find(pool, handle, "body", &texture),
            texpool_remove_rule(pool, handle),      texpool_include(pool, handle, "*", 0),
            texpool_remove_animation(pool, handle), texpool_matches(pool, handle, 0, 0, NULL, 0, &count),
            texpool_set_owner_cap(pool, handle, 1), texpool_replace(pool, &subject, 1, &subject, 0, &layer),
            texpool_explain(pool, handle, NULL),    texpool_explain_text(pool, handle, NULL, 0, &count),
            texpool_shared_with(pool, handle, NULL, 0, &count),
        };
        for (size_t call = 0; call < sizeof statuses / sizeof *statuses; call++) EXPECT(statuses[call] == TEXPOOL_ERROR_STALE);
        EXPECT(texpool_select(pool, handle, 1) && texture == 0);
    }
    CHECK(texpool_destroy(other));

    EXPECT(texpool_next_frame(NULL) == TEXPOOL_ERROR_ARGUMENT && texpool_destroy(NULL) == TEXPOOL_ERROR_ARGUMENT);
    EXPECT(texpool_load(pool, NULL, NULL, &texture) == TEXPOOL_ERROR_ARGUMENT && !texpool_select(NULL, 1, 1));
    EXPECT(texpool_load(pool, path, NULL, NULL) == TEXPOOL_ERROR_ARGUMENT && texpool_stats(pool, NULL) == TEXPOOL_ERROR_ARGUMENT);
    EXPECT(texpool_load(pool, "\xFF", NULL, &texture) == TEXPOOL_ERROR_ARGUMENT);
    EXPECT(texpool_load(pool, "missing.png", NULL, &texture) == TEXPOOL_ERROR_FILE && strstr(texpool_last_error(), "missing.png"));
}

static void structs_of_other_versions_work(const char *path) {
    TexpoolTexture texture;
    TexpoolLoadOptions older = {8, TEXPOOL_LOAD_NO_MIPS, .owner = 99};
    struct { TexpoolLoadOptions known; uint64_t later; } newer = {{sizeof newer}};
    struct { TexpoolShape known; uint32_t later; } shape = {{sizeof shape}, 9};
    TexpoolShape short_shape = {8, .height = 77};
    CHECK(texpool_load(pool, path, &older, &texture));
    CHECK(texpool_info(pool, texture, NULL, &shape.known));
    CHECK(texpool_info(pool, texture, NULL, &short_shape));
    EXPECT(shape.known.levels == 1 && shape.known.format == TEXPOOL_FORMAT_BC1 && shape.later == 0);
    EXPECT(short_shape.size == 8 && short_shape.width == 512 && short_shape.height == 77);
    CHECK(texpool_release(pool, texture, 0));
    CHECK(texpool_load(pool, path, &newer.known, &texture));
    CHECK(texpool_release(pool, texture, 0));
    newer.later = 1;
    EXPECT(texpool_load(pool, path, &newer.known, &texture) == TEXPOOL_ERROR_ARGUMENT);
    EXPECT(texpool_load(pool, path, &(TexpoolLoadOptions){0}, &texture) == TEXPOOL_ERROR_ARGUMENT);
}

static void a_script_comes_and_goes(const char *const *paths, const char *memory) {
    TexpoolDictionary opened[2], copy, broken;
    TexpoolTexture body, found;
    TexpoolOwner script;
    TexpoolLayer layer;
    TexpoolRule rule;
    uint64_t values[2];
    size_t count;
    char name[3];
    const void *texels;
    CHECK(texpool_open_all(pool, paths, 2, NULL, opened));
    CHECK(texpool_find(pool, opened[0], "BODY", &body));
    EXPECT(colour_of(body) == 0xF800 && changes > 0);
    CHECK(texpool_heap_texels(pool, body, 0, 0, &texels, NULL));
    EXPECT((const char *)texels >= memory && (const char *)texels < memory + (4 << 20) && (uintptr_t)texels % 64 == 0);
    CHECK(texpool_text(pool, body, TEXPOOL_TEXT_NAME, name, sizeof name, &count));
    EXPECT(count == 5 && !strcmp(name, "bo"));
    CHECK(texpool_textures_at(pool, texpool_view(pool, body), &found, 1, &count));
    EXPECT(count == 1 && found == body && texpool_request_at(pool, texpool_view(pool, body)));

    CHECK(texpool_new_owner(pool, &script));
    CHECK(texpool_source_bytes(pool, &(TexpoolSubject){0, opened[1]}, keep, NULL));
    CHECK(texpool_close(pool, opened[1], 0));
    TexpoolLoadOptions options = {sizeof options, TEXPOOL_LOAD_PRIVATE, script};
    TexpoolSource source = {sizeof source, .length = file_length, .read = read_headers_only, .release = release};
    CHECK(texpool_open_bytes(pool, "skin", file, file_length, &options, &copy));
    CHECK(texpool_open_source(pool, "broken", &source, &options, &broken));
    memset(file + 1000, 0, sizeof file - 1000);
    CHECK(texpool_replace(pool, &(TexpoolSubject){0, opened[0]}, 1, &(TexpoolSubject){0, copy}, script, &layer));
    CHECK(texpool_replace(pool, &(TexpoolSubject){body}, 1, &(TexpoolSubject){0, broken}, script, &layer));
    CHECK(texpool_add_rule(pool, 7, &(TexpoolRuleOptions){sizeof(TexpoolRuleOptions), TEXPOOL_RULE_LAYERED, script}, &rule));
    CHECK(texpool_include(pool, rule, "b??y", 0));
    CHECK(texpool_matches(pool, body, 0, 0, values, 2, &count));
    EXPECT(count == 2 && values[0] == 0 && values[1] == 7 && colour_of(body) == 0x001F);
    CHECK(texpool_next_frame(pool));
    EXPECT(events[TEXPOOL_EVENT_LOADED] >= 2 && events[TEXPOOL_EVENT_FAILED] == 1 && events[TEXPOOL_EVENT_FELL_BACK] == 1 && logs == 1);

    CHECK(texpool_device_lost(pool));
    EXPECT(texpool_wait(pool, body, 1) == TEXPOOL_ERROR_DEVICE_LOST);
    CHECK(texpool_release_owner(pool, script));
    CHECK(texpool_device_reset(pool, &(TexpoolDevice){sizeof(TexpoolDevice)}));
    EXPECT(colour_of(body) == 0xF800);
    CHECK(texpool_configure(pool, &(TexpoolConfig){sizeof(TexpoolConfig), .budget = 10000}));
    EXPECT(texpool_pin(pool, body, TEXPOOL_FULL_DETAIL) == TEXPOOL_ERROR_NO_ROOM);
}

static void blur_is_explained(const char *const *paths) {
    TexpoolTexture car, skin, sharer;
    TexpoolLayer layer;
    TexpoolExplanation why = {sizeof why};
    size_t count;
    char text[1000];
    CHECK(texpool_configure(pool, &(TexpoolConfig){sizeof(TexpoolConfig), .size_cap = 128}));
    CHECK(texpool_load(pool, paths[0], NULL, &car));
    CHECK(texpool_load(pool, paths[1], NULL, &skin));
    CHECK(texpool_replace(pool, &(TexpoolSubject){car}, 1, &(TexpoolSubject){skin}, 0, &layer));
    CHECK(texpool_wait(pool, car, TEXPOOL_FULL_DETAIL));
    CHECK(texpool_explain(pool, car, &why));
    EXPECT(why.reason == TEXPOOL_REASON_SIZE_CAP && why.limit == 128 && why.resident == 2 && why.wanted == 2);
    CHECK(texpool_shared_with(pool, car, &sharer, 1, &count));
    EXPECT(why.layer == layer && why.sharers == 1 && count == 1 && sharer == skin);
    CHECK(texpool_explain_text(pool, car, text, sizeof text, &count));
    EXPECT(count == strlen(text) + 1 && strstr(text, "capped at 128") && strstr(text, "raise the size cap"));
}

static void expect_a_finished_trace(const char *path) {
    FILE *trace = fopen(path, "rb");
    EXPECT(trace);
    size_t length = fread(file, 1, sizeof file, trace);
    EXPECT(length > 100 && !memcmp(file, "texpooltrace\1\0\0", 16) && !memcmp(file + length - 2, "\0", 2));
    fclose(trace);
}

int main(int count, char **arguments) {
    static char memory[4 << 20];
    TexpoolDevice device = {sizeof device, .heap_bytes = sizeof memory - 1, .heap_memory = memory + 1};
    TexpoolConfig config = {sizeof config, TEXPOOL_CONFIG_BY_POINTER | TEXPOOL_CONFIG_NO_CACHE, .user = &changes,
                            .on_change = on_change, .on_event = on_event};
    EXPECT(count == 3);
    texpool_set_log(on_log, NULL);
    CHECK(texpool_create(&device, &config, &pool));
    EXPECT(texpool_record(pool, "missing/run.trace") == TEXPOOL_ERROR_FILE && strstr(texpool_last_error(), "run.trace"));
    CHECK(texpool_record(pool, "contracts.trace"));
    bad_arguments_are_errors(arguments[1]);
    structs_of_other_versions_work(arguments[1]);
    a_script_comes_and_goes((const char *const *)arguments + 1, memory);
    blur_is_explained((const char *const *)arguments + 1);
    CHECK(texpool_stop_recording(pool));
    expect_a_finished_trace("contracts.trace");
    CHECK(texpool_destroy(pool));
    EXPECT(releases == 1);
    puts("all hold");
}
