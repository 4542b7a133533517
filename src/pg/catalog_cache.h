// Results that a process keeps for as long as the catalogs stay as they are.
#pragma once

#include "pg/memory.h"

namespace restock {

// Changes whenever this process learns of a change to any table, function, type or role.
uint64 catalog_generation();

namespace detail {

// An entry's memory. It goes once neither the cache nor a reader's memory context holds it.
class CachedMemory {
public:
    // A child of the current context until keep(), so that an error leaves nothing behind.
    static CachedMemory *create();

    MemoryContext context() const { return context_; }
    void keep();
    void hold_for_current_context();
    void release();

private:
    MemoryContext context_ = nullptr;
    int holders_ = 0;
};

} // namespace detail

// For a static variable. A value stays readable for the life of the context that asked for it.
template <typename T>
class CatalogCache {
public:
    // nullptr if there is none, or the catalogs have changed since it was made.
    const T *find(int32 key)
    {
        drop_if([](const Entry &entry) { return entry.generation != catalog_generation(); });
        for (const Entry &entry : entries()) {
            if (entry.key == key) {
                entry.memory->hold_for_current_context();
                return entry.value;
            }
        }
        return nullptr;
    }

    // Replaces the key's value with what fill(T &) makes, in the value's own memory context.
    template <typename Fill>
    const T &add(int32 key, Fill &&fill)
    {
        Entry entry{key, catalog_generation(), detail::CachedMemory::create(), nullptr};
        in_context(entry.memory->context(), [&] {
            entry.value = make<T>();
            fill(*entry.value);
        });
        drop_if([&](const Entry &other) { return other.key == key; });
        entries().reserve(entries().size() + 1);
        entry.memory->keep();
        entries().push_back(entry);
        entry.memory->hold_for_current_context();
        return *entry.value;
    }

private:
    struct Entry {
        int32 key;
        uint64 generation;
        detail::CachedMemory *memory;
        T *value;
    };

    Vector<Entry> &entries()
    {
        if (entries_ == nullptr)
            in_context(CacheMemoryContext, [&] { entries_ = make<Vector<Entry>>(); });
        return *entries_;
    }

    template <typename Test>
    void drop_if(Test &&test)
    {
        size_t kept = 0;
        for (const Entry &entry : entries()) {
            if (test(entry))
                entry.memory->release();
            else
                entries()[kept++] = entry;
        }
        entries().resize(kept);
    }

    Vector<Entry> *entries_ = nullptr;
};

} // namespace restock
