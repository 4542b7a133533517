#include "pg/catalog_cache.h"

extern "C" {
#include "utils/inval.h"
}

namespace restock {

uint64 catalog_generation()
{
    static uint64 generation = 0;
    if (generation == 0) {
        generation++;
        CacheRegisterRelcacheCallback([](Datum, Oid) { generation++; }, 0);
        for (const int cache : {PROCOID, AGGFNOID, ENUMOID, AUTHOID, AUTHMEMROLEMEM, NAMESPACEOID})
            CacheRegisterSyscacheCallback(cache, [](Datum, int, uint32) { generation++; }, 0);
    }
    return generation;
}

namespace detail {

CachedMemory *CachedMemory::create()
{
    MemoryContext context = new_context("pg_restock cache entry");
    CachedMemory *memory = nullptr;
    in_context(context, [&] { memory = make<CachedMemory>(); });
    memory->context_ = context;
    return memory;
}

void CachedMemory::keep()
{
    MemoryContextSetParent(context_, CacheMemoryContext);
    holders_++;
}

void CachedMemory::hold_for_current_context()
{
    auto *callback = make<MemoryContextCallback>();
    callback->func = [](void *memory) { static_cast<CachedMemory *>(memory)->release(); };
    callback->arg = this;
    MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
    holders_++;
}

void CachedMemory::release()
{
    if (--holders_ == 0)
        MemoryContextDelete(context_);
}

} // namespace detail
} // namespace restock
