// texpool keeps a renderer's textures on the GPU and nowhere else. This file is generated from its source.
//
// Errors. A function that returns a TexpoolStatus sets texpool_last_error() when that is not TEXPOOL_OK. A null
// pointer, or a handle that is 0, stale or another pool's, is such an error. Other pointers must be valid.
//
// Structs. Zero a struct, and set its `size` to its sizeof. A field that is 0 has its default, and a null
// pointer to options stands for all defaults. Later versions only add fields and functions, so a program that
// is built with this file runs with any later library.
//
// Text is UTF-8 with a NUL at its end, paths too. Functions and callbacks are cdecl. A callback must not throw.
//
// Threads. Functions that take a `const TexpoolPool *` may be called from any thread and any callback, unless
// they are marked "Not during a device call". Those that take a `TexpoolPool *` are the device calls: make them
// from the device's thread, one at a time, and not from a callback.

#ifndef TEXPOOL_H
#define TEXPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Cooked levels go to the spill file, and last only as long as they are loaded.
#define TEXPOOL_CONFIG_NO_CACHE 1

// What was shown first in the last run is not fetched ahead.
#define TEXPOOL_CONFIG_NO_WARM_START 2

// A loaded file is read again as soon as it is saved. On Windows the DLL then stays loaded for good.
#define TEXPOOL_CONFIG_WATCH_FILES 4

// Turns texpool_textures_at and texpool_request_at on. Textures with different names then never share a view.
#define TEXPOOL_CONFIG_BY_POINTER 8

// As an idle limit: detail stays for as long as there is room.
#define TEXPOOL_NEVER 4294967295

// New handles with their own memory, even if the file or equal content is loaded already.
#define TEXPOOL_LOAD_PRIVATE 1

// The texels are data, whatever the file says.
#define TEXPOOL_LOAD_LINEAR 2

// The texels are colours, whatever the file says.
#define TEXPOOL_LOAD_SRGB 4

// The texels are normals, and keep their length in made mips.
#define TEXPOOL_LOAD_NORMALS 8

// Compress to BC1 or BC3, which is lossy.
#define TEXPOOL_LOAD_COMPRESS 16

// Make no mips, and use those that are stored.
#define TEXPOOL_LOAD_STORED_MIPS 32

// Only level 0.
#define TEXPOOL_LOAD_NO_MIPS 64

// Detail is the number of pixels that a texture's longer side spans on screen. This is enough for any.
#define TEXPOOL_FULL_DETAIL 16384.0

// A load has its first pixels. Each gets this or TEXPOOL_EVENT_FAILED, unless it is released first.
#define TEXPOOL_EVENT_LOADED 1

// A texture cannot be read. It keeps what pixels it has.
#define TEXPOOL_EVENT_FAILED 2

// A texture's file was edited, and it will show the new version.
#define TEXPOOL_EVENT_RELOADED 3

// What a layer put over a texture cannot be shown, so it shows what is beneath.
#define TEXPOOL_EVENT_FELL_BACK 4

// It is drawn over the base together with all other layered rules, and does not compete.
#define TEXPOOL_RULE_LAYERED 1

// Where it has no target, it leaves out targets that have a rule of their own for the texture.
#define TEXPOOL_RULE_NOT_INHERITED 2

// A texture's name in its dictionary, `entry/name` in an archive, or else its file's without the extension.
#define TEXPOOL_TEXT_NAME 0

// The file whose pixels it shows.
#define TEXPOOL_TEXT_PATH 1

// The name of its mask in a TXD.
#define TEXPOOL_TEXT_MASK 2

#define TEXPOOL_KIND_FLAT 0

// Six layers, in the order +X, -X, +Y, -Y, +Z, -Z.
#define TEXPOOL_KIND_CUBE 1

#define TEXPOOL_KIND_ARRAY 2

// It has all that is selected, pinned or prefetched, which may be nothing.
#define TEXPOOL_REASON_NOT_ASKED_FOR 1

// More is on its way.
#define TEXPOOL_REASON_LOADING 2

// The budget has no room for more. The limit is the bytes that it has for textures.
#define TEXPOOL_REASON_BUDGET 3

// Its owner's cap has no room for more. The limit is that cap.
#define TEXPOOL_REASON_OWNER_CAP 4

// The pool's size cap or its load options allow no more. The limit is the longest side.
#define TEXPOOL_REASON_SIZE_CAP 5

// The detail bias takes levels off what is asked for. The limit is that bias.
#define TEXPOOL_REASON_DETAIL_BIAS 6

// The largest level that its source has is resident.
#define TEXPOOL_REASON_SOURCE_HAS_NO_MORE 7

// It cannot be read. texpool_explain_text has the error.
#define TEXPOOL_REASON_FAILED 8

// The device cannot make a texture of its next size.
#define TEXPOOL_REASON_DEVICE_LIMIT 9

// The device has refused memory that the budget allows.
#define TEXPOOL_REASON_DEVICE_FULL 10

#define TEXPOOL_REASON_DEVICE_LOST 11

// A pool of textures.
typedef struct TexpoolPool TexpoolPool;

// TEXPOOL_OK or a TEXPOOL_ERROR. Later versions may add errors.
typedef int32_t TexpoolStatus;

// A TEXPOOL_FORMAT. Those with a number for each channel are packed into a little-endian word, from its high
// bits down. In the others the channels follow each other, red first. A colour that a format lacks is 0.
typedef uint32_t TexpoolFormat;

// The size and format of a texture.
typedef struct TexpoolShape {
    uint32_t size;
    uint32_t width;
    uint32_t height;
    // Default: 1.
    uint32_t levels;
    // Default: 1, or 6 for a cube.
    uint32_t layers;
    // A TEXPOOL_KIND.
    uint32_t kind;
    // Default: TEXPOOL_FORMAT_RGBA8.
    TexpoolFormat format;
    // 1 if the texels are data, and 0 if they are colours in sRGB.
    uint32_t is_linear;
} TexpoolShape;

// Rows of one level of one layer.
typedef struct TexpoolBand {
    uint32_t size;
    uint32_t level;
    uint32_t layer;
    // Its place and size in texels. It is as wide as the level.
    uint32_t top;
    uint32_t width;
    uint32_t height;
    // The number of its rows of blocks, and the bytes in each. They are tightly packed.
    uint32_t rows;
    uint32_t row_bytes;
} TexpoolBand;

// The functions of a device, such as one of OpenGL or Direct3D 8. They run inside device calls.
//
// Those with a status may return TEXPOOL_ERROR_OUT_OF_MEMORY or TEXPOOL_ERROR_DEVICE_LOST, which the pool copes
// with. It takes `upload` and `destroy` to be safe while the GPU draws, as they are in those APIs.
typedef struct TexpoolCallbacks {
    uint32_t size;
    uint32_t reserved;
    // The first argument of each.
    void *user;
    // Whether it can make a texture of this format and size. It must take TEXPOOL_FORMAT_RGBA8, which is what
    // most others fall back to.
    bool (*takes)(void *user, const struct TexpoolShape *shape);
    // Makes a texture, and sets `view` to a pointer or name for it that is not null.
    TexpoolStatus (*create)(void *user, const struct TexpoolShape *shape, void **view);
    TexpoolStatus (*upload)(void *user, void *view, const struct TexpoolShape *shape, const struct TexpoolBand *band, const void *bytes);
    void (*destroy)(void *user, void *view);
    // What a texture takes on the device. Default: an estimate from how GPUs pad them.
    uint64_t (*padded_bytes)(void *user, const struct TexpoolShape *shape);
} TexpoolCallbacks;

// Where textures are kept. Set one of `direct3d9` and `callbacks`, or neither for a software heap.
//
// A *view* is what you bind: an `IDirect3DBaseTexture9 *` without a reference of its own, what your `create`
// gave, or a number for a heap's texture. Except on a heap it is null while the device is lost.
typedef struct TexpoolDevice {
    uint32_t size;
    uint32_t reserved;
    // The size of a heap, which the budget cannot pass. Default: the budget.
    uint64_t heap_bytes;
    // Your own memory of `heap_bytes` for the heap, which must outlive it. Default: the system's.
    void *heap_memory;
    // An `IDirect3DDevice9 *`, on Windows. The pool adds a reference.
    void *direct3d9;
    // They are copied.
    const struct TexpoolCallbacks *callbacks;
    void *reserved_pointer;
} TexpoolDevice;

// A texture. It is never 0, and never names another.
typedef uint64_t TexpoolTexture;

// `event` is a TEXPOOL_EVENT, of which later versions may have more. `message` is the cause, or "".
typedef void (*TexpoolEventCallback)(void *user, uint32_t event, TexpoolTexture texture, const char *message);

// A pool's settings.
typedef struct TexpoolConfig {
    uint32_t size;
    // TEXPOOL_CONFIG bits.
    uint32_t flags;
    // The most bytes that textures may take on the device. Default: 256 MiB.
    uint64_t budget;
    // The most bytes for reading, decoding and staging. Default: 16 MiB.
    uint64_t working_memory;
    // Default: 4 GiB.
    uint64_t cache_limit;
    // What one texpool_next_frame may spend. Default: 8 MiB and 1,000.
    uint64_t allowance_bytes;
    uint32_t allowance_microseconds;
    // How long unused detail stays. Default: 30,000.
    uint32_t idle_milliseconds;
    // Mip levels added to every request but pins.
    int32_t detail_bias;
    // The longest side that is made resident. Default: any.
    uint32_t size_cap;
    // Threads that read and decode, at most 64. Default: one for each core, from 2 to 8.
    uint32_t workers;
    uint32_t reserved;
    // Default: TEXPOOL_CACHE_DIR, or else `texpool` in the platform's cache folder.
    const char *cache_folder;
    // The name that the warm start is remembered under. Default: the path of the executable.
    const char *warm_start;
    // The first argument of the callbacks below, which run inside device calls.
    void *user;
    // A texture's view has changed, and the old one is about to be destroyed. The new one is null once the
    // texture is released. texpool_destroy does not call it.
    void (*on_change)(void *user, TexpoolTexture texture, void *old_view, void *new_view);
    TexpoolEventCallback on_event;
    // The device has refused so many bytes. Free what you can, as they are asked for once more.
    void (*on_out_of_memory)(void *user, uint64_t bytes);
} TexpoolConfig;

// Something that loads, layers and rules may belong to, such as a script. 0 is the host itself.
typedef uint64_t TexpoolOwner;

// How a file is loaded. By default nothing about it changes, except that it gets mips.
typedef struct TexpoolLoadOptions {
    uint32_t size;
    // TEXPOOL_LOAD bits.
    uint32_t flags;
    TexpoolOwner owner;
    // Filters the image to this size.
    uint32_t width;
    uint32_t height;
    // Drops the levels with a longer side than this.
    uint32_t size_cap;
    // Converts it.
    TexpoolFormat format;
    // Texels of exactly this colour, as 0xAARRGGBB, become transparent black.
    uint32_t colour_key;
    // Made mips pass an alpha test at this value, up to 1, as often as level 0 does.
    float alpha_cutoff;
} TexpoolLoadOptions;

// Bytes that you supply on demand, such as an entry in your own archive. They must not change.
typedef struct TexpoolSource {
    uint32_t size;
    uint32_t reserved;
    uint64_t length;
    void *user;
    // Fills `buffer`, and returns whether it could. It runs on any thread, and on several at once.
    bool (*read)(void *user, uint64_t offset, void *buffer, size_t count);
    // Runs once, on any thread, when the bytes are no longer needed or their load has failed. It may be null,
    // and must not call texpool.
    void (*release)(void *user);
    // A name that these very bytes have in every run, such as a path with a version. Only with one does what
    // is made from them go into the cache.
    const char *identity;
} TexpoolSource;

// An opened file and the textures in it.
typedef uint64_t TexpoolDictionary;

// Textures that share one demand.
typedef uint64_t TexpoolAnimation;

// One texture or a whole dictionary. The other is 0. This struct will not grow.
typedef struct TexpoolSubject {
    TexpoolTexture texture;
    TexpoolDictionary dictionary;
} TexpoolSubject;

// One replacement of textures by others.
typedef uint64_t TexpoolLayer;

// How a rule ranks among others that match the same texture.
typedef struct TexpoolRuleOptions {
    uint32_t size;
    // TEXPOOL_RULE bits.
    uint32_t flags;
    TexpoolOwner owner;
    // The highest wins, and among equals the rule that was added last.
    float priority;
    // A bit for each kind of object that it applies to, as you number them. Default: all.
    uint32_t kinds;
} TexpoolRuleOptions;

// Attaches a value, such as a shader, to textures by their names.
typedef uint64_t TexpoolRule;

// What a texture's header says, besides its shape.
typedef struct TexpoolInfo {
    uint32_t size;
    // RenderWare's filter mode, and its addressing across and down, or 0 outside a TXD.
    uint32_t filter;
    uint32_t address_u;
    uint32_t address_v;
    // The layer that has replaced or added it, or 0.
    TexpoolLayer layer;
} TexpoolInfo;

// How much of a texture is on the device.
typedef struct TexpoolResidency {
    uint32_t size;
    // The source's level that is level 0 of its view, or -1 for a placeholder.
    int32_t resident;
    // The level that is asked for, or -1 while it is idle.
    int32_t wanted;
    uint32_t reserved;
    uint64_t bytes;
} TexpoolResidency;

// A pool's figures, as of the last frame or wait.
typedef struct TexpoolStats {
    uint32_t size;
    uint32_t is_device_lost;
    uint64_t textures;
    // Textures that will get more detail, and those that the budget gives less than they want.
    uint64_t streaming;
    uint64_t short_of_budget;
    // The ceiling on resident, building and retired bytes together, and what is used of it after refusals.
    uint64_t budget_bytes;
    uint64_t working_budget_bytes;
    uint64_t resident_bytes;
    uint64_t building_bytes;
    uint64_t retired_bytes;
    // The most that those three have been.
    uint64_t peak_device_bytes;
    // What all that is selected, pinned or prefetched would take, and what equal content saves.
    uint64_t wanted_bytes;
    uint64_t deduplicated_bytes;
    // Memory for reading and staging, and the size of the spill file.
    uint64_t working_bytes;
    uint64_t spilled_bytes;
    // Totals since the pool was made.
    uint64_t bytes_read;
    uint64_t bytes_uploaded;
    uint64_t evictions;
    uint64_t refusals;
    uint64_t textures_cooked;
    // Time in the last texpool_next_frame, and in the longest.
    uint64_t next_frame_microseconds;
    uint64_t next_frame_max_microseconds;
} TexpoolStats;

// Why a texture is as sharp as it is.
typedef struct TexpoolExplanation {
    uint32_t size;
    // The one TEXPOOL_REASON why it is not sharper. Later versions may add reasons.
    uint32_t reason;
    // As in TexpoolResidency.
    int32_t resident;
    int32_t wanted;
    // The layer that supplies its pixels, or 0.
    TexpoolLayer layer;
    // How many other textures show the same view.
    uint64_t sharers;
    // The figure that the reason names, or 0.
    uint64_t limit;
    // With TEXPOOL_REASON_OWNER_CAP, whose cap it is.
    TexpoolOwner owner;
} TexpoolExplanation;

#define TEXPOOL_OK 0

// An argument is null, out of range or not UTF-8.
#define TEXPOOL_ERROR_ARGUMENT 1

// A handle is 0, released, or not this pool's.
#define TEXPOOL_ERROR_STALE 2

// A file, or a texture in it, cannot be read.
#define TEXPOOL_ERROR_FILE 3

// The budget, or the pool, has no room for it.
#define TEXPOOL_ERROR_NO_ROOM 4

// A layer would put one kind of texture over another, such as a cube over a flat one.
#define TEXPOOL_ERROR_OTHER_KIND 5

#define TEXPOOL_ERROR_OUT_OF_MEMORY 6

#define TEXPOOL_ERROR_DEVICE_LOST 7

// A device call is running.
#define TEXPOOL_ERROR_BUSY 8

// The device or the system refused a call.
#define TEXPOOL_ERROR_SYSTEM 9

// A fault in texpool. After one in a device call, the pool can only be destroyed.
#define TEXPOOL_ERROR_INTERNAL 10

#define TEXPOOL_FORMAT_R8 1

#define TEXPOOL_FORMAT_RG8 2

#define TEXPOOL_FORMAT_RGBA8 3

#define TEXPOOL_FORMAT_R5G6B5 4

#define TEXPOOL_FORMAT_A1R5G5B5 5

#define TEXPOOL_FORMAT_X1R5G5B5 6

#define TEXPOOL_FORMAT_A4R4G4B4 7

#define TEXPOOL_FORMAT_R16 8

#define TEXPOOL_FORMAT_RG16 9

#define TEXPOOL_FORMAT_RGBA16 10

#define TEXPOOL_FORMAT_A2B10G10R10 11

#define TEXPOOL_FORMAT_R16_FLOAT 12

#define TEXPOOL_FORMAT_RG16_FLOAT 13

#define TEXPOOL_FORMAT_RGBA16_FLOAT 14

#define TEXPOOL_FORMAT_R32_FLOAT 15

#define TEXPOOL_FORMAT_RG32_FLOAT 16

#define TEXPOOL_FORMAT_RGBA32_FLOAT 17

#define TEXPOOL_FORMAT_E5B9G9R9 18

#define TEXPOOL_FORMAT_BC1 19

#define TEXPOOL_FORMAT_BC2 20

#define TEXPOOL_FORMAT_BC3 21

#define TEXPOOL_FORMAT_BC4 22

#define TEXPOOL_FORMAT_BC5 23

#define TEXPOOL_FORMAT_BC6H 24

#define TEXPOOL_FORMAT_BC6H_SIGNED 25

#define TEXPOOL_FORMAT_BC7 26

#define TEXPOOL_FORMAT_ETC2_RGB 27

#define TEXPOOL_FORMAT_ETC2_RGB_A1 28

#define TEXPOOL_FORMAT_ETC2_RGBA 29

// Plus 16 times the width of a block, plus its height.
#define TEXPOOL_FORMAT_ASTC 256

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last failed call failed, or "". It is valid until the next one fails.
const char *texpool_last_error(void);

// Makes a pool and starts its threads. A null `device` is a software heap.
TexpoolStatus texpool_create(const struct TexpoolDevice *device, const struct TexpoolConfig *config, struct TexpoolPool **pool);

// Frees every texture and joins the pool's threads, after which the library may be unloaded. No other call on
// the pool may be running, or follow. Do not call it from `DllMain`.
TexpoolStatus texpool_destroy(struct TexpoolPool *pool);

// Says that the device is lost, and lets go of everything on it, so that it can be reset. Every call stays legal.
TexpoolStatus texpool_device_lost(struct TexpoolPool *pool);

// Goes on after the device was reset or, unless `device` is null, on another one. It blocks for up to 50 ms to
// bring the smallest mips back. After an error the pool is still waiting for a device.
TexpoolStatus texpool_device_reset(struct TexpoolPool *pool, const struct TexpoolDevice *device);

// Removes texpool's own files from a cache, which is the usual one if `folder` is null.
TexpoolStatus texpool_clear_cache(const char *folder);

// Loads a file that holds one texture, reading only its header. The same file and options give the same
// handle, and each load needs its own texpool_release.
TexpoolStatus texpool_load(const struct TexpoolPool *pool, const char *path, const struct TexpoolLoadOptions *options, TexpoolTexture *texture);

// The same from a file's bytes, which are copied to an encrypted file without a name and may be freed at once.
// `name` stands for a path.
TexpoolStatus texpool_load_bytes(const struct TexpoolPool *pool, const char *name, const void *bytes, size_t length, const struct TexpoolLoadOptions *options, TexpoolTexture *texture);

// The same for texels without a header: each layer in turn, with its levels tightly packed from the largest.
TexpoolStatus texpool_load_texels(const struct TexpoolPool *pool, const char *name, const struct TexpoolShape *shape, const void *bytes, size_t length, const struct TexpoolLoadOptions *options, TexpoolTexture *texture);

// The same from your own source. Only the struct is copied: what it reads must last until `release` runs.
TexpoolStatus texpool_load_source(const struct TexpoolPool *pool, const char *name, const struct TexpoolSource *source, const struct TexpoolLoadOptions *options, TexpoolTexture *texture);

// Undoes one of an owner's loads. After the last, the handle is stale.
TexpoolStatus texpool_release(const struct TexpoolPool *pool, TexpoolTexture texture, TexpoolOwner owner);

// Loads every texture in a file, reading only headers. Each open needs its own texpool_close.
TexpoolStatus texpool_open(const struct TexpoolPool *pool, const char *path, const struct TexpoolLoadOptions *options, TexpoolDictionary *dictionary);

// The same for many files, on several threads. Those that fail get 0, and the error is the first one's.
TexpoolStatus texpool_open_all(const struct TexpoolPool *pool, const char *const *paths, size_t count, const struct TexpoolLoadOptions *options, TexpoolDictionary *dictionaries);

// As texpool_load_bytes, for any number of textures.
TexpoolStatus texpool_open_bytes(const struct TexpoolPool *pool, const char *name, const void *bytes, size_t length, const struct TexpoolLoadOptions *options, TexpoolDictionary *dictionary);

// As texpool_load_source, for any number of textures.
TexpoolStatus texpool_open_source(const struct TexpoolPool *pool, const char *name, const struct TexpoolSource *source, const struct TexpoolLoadOptions *options, TexpoolDictionary *dictionary);

// Undoes one of an owner's opens. After the last, its textures are released.
TexpoolStatus texpool_close(const struct TexpoolPool *pool, TexpoolDictionary dictionary, TexpoolOwner owner);

// Finds a name, ignoring ASCII case, in a dictionary and then in its parents. It gives 0 if there is none.
TexpoolStatus texpool_find(const struct TexpoolPool *pool, TexpoolDictionary dictionary, const char *name, TexpoolTexture *texture);

// A `parent` of 0 is none.
TexpoolStatus texpool_set_parent(const struct TexpoolPool *pool, TexpoolDictionary dictionary, TexpoolDictionary parent);

// Writes the first `capacity` of a dictionary's textures, and sets `count` to how many it has.
TexpoolStatus texpool_textures(const struct TexpoolPool *pool, TexpoolDictionary dictionary, TexpoolTexture *textures, size_t capacity, size_t *count);

// Fails with the reason why the texture of this index, among those that a dictionary has left out, cannot be
// read. Past the last it succeeds.
TexpoolStatus texpool_refusal(const struct TexpoolPool *pool, TexpoolDictionary dictionary, size_t index);

// Records that a texture is drawn this frame, and returns the view of the best of it that is resident. A bad
// handle gives a placeholder, and a null pool gives null. It takes no lock. Not during a device call.
void *texpool_select(const struct TexpoolPool *pool, TexpoolTexture texture, float pixels);

// What texpool_select would return, without counting as use. Not during a device call.
void *texpool_view(const struct TexpoolPool *pool, TexpoolTexture texture);

// Records that a texture is in use, as texpool_select does.
void texpool_request(const struct TexpoolPool *pool, TexpoolTexture texture, float pixels);

// Asks for full detail of whatever shows `view`. Call it from your `SetTexture`, with any pointer. Returns
// whether it is one of the pool's. It needs TEXPOOL_CONFIG_BY_POINTER.
bool texpool_request_at(struct TexpoolPool *pool, const void *view);

// Ends a frame: uploads, swaps and starts reads, within the allowance. Call it after the frame's drawing. A
// lost device is no error.
TexpoolStatus texpool_next_frame(struct TexpoolPool *pool);

// Blocks until a texture has that detail. If it cannot, it gets what it can and the error says why.
TexpoolStatus texpool_wait(struct TexpoolPool *pool, TexpoolTexture texture, float pixels);

// The same for all that was selected in this frame or, if nothing was, in the last.
TexpoolStatus texpool_wait_for_selected(struct TexpoolPool *pool);

// Streams a texture in ahead of its use, into memory that nothing selected needs.
TexpoolStatus texpool_prefetch(struct TexpoolPool *pool, TexpoolTexture texture, float pixels);

// Keeps a texture at that detail, selected or not. It is refused if the pins would not fit.
TexpoolStatus texpool_pin(struct TexpoolPool *pool, TexpoolTexture texture, float pixels);

TexpoolStatus texpool_unpin(struct TexpoolPool *pool, TexpoolTexture texture);

// Sets who goes first when memory or time is short: 0 is the default, less is later, and more is sooner.
TexpoolStatus texpool_set_priority(struct TexpoolPool *pool, TexpoolTexture texture, int32_t priority);

// Changes the budget, allowance, idle limit, detail bias and size cap to those in `config`, and nothing else.
TexpoolStatus texpool_configure(struct TexpoolPool *pool, const struct TexpoolConfig *config);

// Makes a flip-book: selecting one frame selects all, and they gain detail together.
TexpoolStatus texpool_add_animation(struct TexpoolPool *pool, const TexpoolTexture *frames, size_t count, TexpoolAnimation *animation);

TexpoolStatus texpool_remove_animation(struct TexpoolPool *pool, TexpoolAnimation animation);

// Lays `source` over the targets, whose handles then show its pixels. A texture goes over a texture whatever
// their names. Otherwise the names that a target has are replaced, and the others added.
TexpoolStatus texpool_replace(const struct TexpoolPool *pool, const struct TexpoolSubject *targets, size_t count, const struct TexpoolSubject *source, TexpoolOwner owner, TexpoolLayer *layer);

// Takes a layer off, wherever it is in the stack, and shows what is beneath.
TexpoolStatus texpool_remove_layer(const struct TexpoolPool *pool, TexpoolLayer layer);

// Passes the whole file or buffer that `of` was loaded from to `take`, once, before it returns.
TexpoolStatus texpool_source_bytes(const struct TexpoolPool *pool, const struct TexpoolSubject *of, void (*take)(void *user, const void *bytes, size_t length), void *user);

TexpoolStatus texpool_new_owner(const struct TexpoolPool *pool, TexpoolOwner *owner);

// Removes an owner's layers and rules, and undoes all of its loads.
TexpoolStatus texpool_release_owner(const struct TexpoolPool *pool, TexpoolOwner owner);

// Caps the device memory of an owner's textures. 0 is no cap.
TexpoolStatus texpool_set_owner_cap(struct TexpoolPool *pool, TexpoolOwner owner, uint64_t bytes);

// The resident bytes of an owner's textures, of which a released one has none. Not during a device call.
TexpoolStatus texpool_owner_bytes(const struct TexpoolPool *pool, TexpoolOwner owner, uint64_t *bytes);

// Makes a rule that gives `value`, which must not be 0, for the names that it includes.
TexpoolStatus texpool_add_rule(const struct TexpoolPool *pool, uint64_t value, const struct TexpoolRuleOptions *options, TexpoolRule *rule);

// Applies a rule to the names that `pattern` covers whole, with `*` and `?` and ignoring ASCII case. `target` is
// your number for one object, or 0 for all. The last include or exclude that matches a name decides.
TexpoolStatus texpool_include(const struct TexpoolPool *pool, TexpoolRule rule, const char *pattern, uint64_t target);

TexpoolStatus texpool_exclude(const struct TexpoolPool *pool, TexpoolRule rule, const char *pattern, uint64_t target);

TexpoolStatus texpool_remove_rule(const struct TexpoolPool *pool, TexpoolRule rule);

// Forgets what every rule includes for a target, as when you have destroyed that object.
TexpoolStatus texpool_remove_target(const struct TexpoolPool *pool, uint64_t target);

// The values of the rules for a texture on an object of a `kind` from 0 to 31, in constant time: first that of
// the base or else 0, and then the layered ones in order. It writes the first `capacity`, and sets `count`.
TexpoolStatus texpool_matches(const struct TexpoolPool *pool, TexpoolTexture texture, uint64_t target, uint32_t kind, uint64_t *values, size_t capacity, size_t *count);

// Describes a texture, and its shape at full detail. Either may be null.
TexpoolStatus texpool_info(const struct TexpoolPool *pool, TexpoolTexture texture, struct TexpoolInfo *info, struct TexpoolShape *shape);

// Writes a TEXPOOL_TEXT of a texture, cut to `capacity` with its NUL, and sets `needed` to the capacity for all of it.
TexpoolStatus texpool_text(const struct TexpoolPool *pool, TexpoolTexture texture, uint32_t which, char *text, size_t capacity, size_t *needed);

// Says how much of a texture is resident, and the shape of its view, which is all zeros for a placeholder.
// Either may be null. Not during a device call.
TexpoolStatus texpool_residency(const struct TexpoolPool *pool, TexpoolTexture texture, struct TexpoolResidency *residency, struct TexpoolShape *shape);

// The textures that show `view`, which all have one name, and none if it is not the pool's. It writes up to
// `capacity`, and sets `count` to how many it wrote. It needs TEXPOOL_CONFIG_BY_POINTER, and takes constant time
// for each. Not during a device call.
TexpoolStatus texpool_textures_at(const struct TexpoolPool *pool, const void *view, TexpoolTexture *textures, size_t capacity, size_t *count);

// Writes up to `capacity` of the textures that take the most device memory, largest first, and sets `count` to
// how many it wrote. Not during a device call.
TexpoolStatus texpool_largest(const struct TexpoolPool *pool, TexpoolTexture *textures, size_t capacity, size_t *count);

// Not during a device call.
TexpoolStatus texpool_stats(const struct TexpoolPool *pool, struct TexpoolStats *stats);

// On a software heap, finds one level of one layer of what a texture shows, as tightly packed rows of blocks.
// They stay in place until the next device call. `shape` is that of the view, and may be null. Not during a
// device call.
TexpoolStatus texpool_heap_texels(const struct TexpoolPool *pool, TexpoolTexture texture, uint32_t level, uint32_t layer, const void **texels, struct TexpoolShape *shape);

// Says why a texture is not sharper, as of the last frame or wait. Not during a device call.
TexpoolStatus texpool_explain(const struct TexpoolPool *pool, TexpoolTexture texture, struct TexpoolExplanation *explanation);

// Writes the same as a few lines for people, with any error and what would fix it, as texpool_text writes its
// texts. Not during a device call.
TexpoolStatus texpool_explain_text(const struct TexpoolPool *pool, TexpoolTexture texture, char *text, size_t capacity, size_t *needed);

// Writes up to `capacity` of the other textures that show the same view, and sets `count` to how many there are.
// Not during a device call.
TexpoolStatus texpool_shared_with(const struct TexpoolPool *pool, TexpoolTexture texture, TexpoolTexture *textures, size_t capacity, size_t *count);

// Records all demand from now on to a file, for `texpool replay`, in place of any earlier recording. The file is
// overwritten, and holds no texels and no names. A thread writes it, and a crash loses only the last moments.
TexpoolStatus texpool_record(struct TexpoolPool *pool, const char *path);

// Finishes the recording, if there is one, and says whether all of it was written. texpool_destroy finishes it too.
TexpoolStatus texpool_stop_recording(struct TexpoolPool *pool);

#if defined(_WIN32)
// Takes over an `IDirect3DBaseTexture9 *` that can be locked, such as a managed one, which you may then release.
// It blocks until the texels are resident, and pins the smallest mips, so the texture never shows a placeholder.
// `palette` is 256 times red, green, blue and alpha for `D3DFMT_P8`, and otherwise may be null.
//
// After an error, the original is as it was and still draws.
TexpoolStatus texpool_d3d9_adopt(struct TexpoolPool *pool, void *original, const char *name, const uint8_t *palette, const struct TexpoolLoadOptions *options, TexpoolTexture *texture);
#endif

#if defined(_WIN32)
// Direct3D 9 has no arrays, so the view of one is its first layer. This gives another, or null if it has no
// such layer. It lives as long as the view. Call it on the device's thread.
void *texpool_d3d9_layer(void *view, uint32_t layer);
#endif

// Has the warnings of every pool passed to `write`, or to nobody if that is null. It runs on any thread, and
// must not call texpool. Once this returns, the one before is no longer running.
void texpool_set_log(void (*write)(void *user, const char *message), void *user);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TEXPOOL_H */
