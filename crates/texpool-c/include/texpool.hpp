// Owners for texpool's handles, for C++11. Pass `get()` to the functions of texpool.h for all else.
#ifndef TEXPOOL_HPP
#define TEXPOOL_HPP

#include <memory>
#include <stdexcept>
#include <utility>

#include "texpool.h"

namespace texpool {

struct Error : std::runtime_error {
    explicit Error(TexpoolStatus status) : std::runtime_error(texpool_last_error()), status(status) {}
    TexpoolStatus status;
};

inline void check(TexpoolStatus status) {
    if (status != TEXPOOL_OK) throw Error(status);
}

// One of texpool's structs, with its size set and all else at its default.
template <class Struct> Struct defaults() {
    Struct value = {};
    value.size = sizeof value;
    return value;
}

// A handle that is given up when this goes. It keeps its pool alive.
template <class Kind> class Unique {
public:
    Unique() = default;
    Unique(std::shared_ptr<TexpoolPool> pool, uint64_t handle, TexpoolOwner owner = 0)
        : pool_(std::move(pool)), handle_(handle), owner_(owner) {}
    Unique(Unique &&other) noexcept { swap(other); }
    Unique &operator=(Unique other) noexcept {
        swap(other);
        return *this;
    }
    ~Unique() {
        if (pool_) Kind::give_up(pool_.get(), handle_, owner_);
    }

    uint64_t get() const { return handle_; }

private:
    void swap(Unique &other) noexcept {
        std::swap(pool_, other.pool_);
        std::swap(handle_, other.handle_);
        std::swap(owner_, other.owner_);
    }

    std::shared_ptr<TexpoolPool> pool_;
    uint64_t handle_ = 0;
    TexpoolOwner owner_ = 0;
};

namespace detail {
template <TexpoolStatus (*undo)(const TexpoolPool *, uint64_t, TexpoolOwner)> struct Counted {
    static void give_up(TexpoolPool *pool, uint64_t handle, TexpoolOwner owner) { undo(pool, handle, owner); }
};
template <TexpoolStatus (*undo)(const TexpoolPool *, uint64_t)> struct Single {
    static void give_up(TexpoolPool *pool, uint64_t handle, TexpoolOwner) { undo(pool, handle); }
};
} // namespace detail

using Texture = Unique<detail::Counted<texpool_release>>;
using Dictionary = Unique<detail::Counted<texpool_close>>;
using Layer = Unique<detail::Single<texpool_remove_layer>>;
using Owner = Unique<detail::Single<texpool_release_owner>>;
using Rule = Unique<detail::Single<texpool_remove_rule>>;

inline TexpoolSubject subject(const Texture &texture) { return {texture.get(), 0}; }
inline TexpoolSubject subject(const Dictionary &dictionary) { return {0, dictionary.get()}; }

// The pool is destroyed with the last of its copies and handles, which must be on the device's thread.
class Pool {
public:
    explicit Pool(const TexpoolDevice *device = nullptr, const TexpoolConfig *config = nullptr) {
        TexpoolPool *pool;
        check(texpool_create(device, config, &pool));
        pool_.reset(pool, texpool_destroy);
    }

    TexpoolPool *get() const { return pool_.get(); }

    // Takes charge of a handle from one of the C functions.
    template <class Handle> Handle own(uint64_t handle, TexpoolOwner owner = 0) const {
        return Handle(pool_, handle, owner);
    }

    Texture load(const char *path, const TexpoolLoadOptions *options = nullptr) const {
        TexpoolTexture texture;
        check(texpool_load(get(), path, options, &texture));
        return own<Texture>(texture, options ? options->owner : 0);
    }

    Dictionary open(const char *path, const TexpoolLoadOptions *options = nullptr) const {
        TexpoolDictionary dictionary;
        check(texpool_open(get(), path, options, &dictionary));
        return own<Dictionary>(dictionary, options ? options->owner : 0);
    }

    // 0 if there is none. The dictionary keeps it loaded.
    TexpoolTexture find(const Dictionary &dictionary, const char *name) const {
        TexpoolTexture texture;
        check(texpool_find(get(), dictionary.get(), name, &texture));
        return texture;
    }

    Layer replace(TexpoolSubject target, TexpoolSubject source, TexpoolOwner owner = 0) const {
        TexpoolLayer layer;
        check(texpool_replace(get(), &target, 1, &source, owner, &layer));
        return own<Layer>(layer);
    }

    Owner new_owner() const {
        TexpoolOwner owner;
        check(texpool_new_owner(get(), &owner));
        return own<Owner>(owner);
    }

    Rule add_rule(uint64_t value, const char *pattern, const TexpoolRuleOptions *options = nullptr) const {
        TexpoolRule added;
        check(texpool_add_rule(get(), value, options, &added));
        Rule rule = own<Rule>(added);
        check(texpool_include(get(), added, pattern, 0));
        return rule;
    }

    template <class View = void> View *select(TexpoolTexture texture, float pixels = TEXPOOL_FULL_DETAIL) const {
        return static_cast<View *>(texpool_select(get(), texture, pixels));
    }

    void next_frame() const { check(texpool_next_frame(get())); }

private:
    std::shared_ptr<TexpoolPool> pool_;
};

} // namespace texpool

#endif
