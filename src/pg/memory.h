// Objects and arrays that a memory context owns.
#pragma once

#include "pg/server.h"

namespace restock {

template <typename T, typename... Args>
T *make(Args &&...args)
{
    static_assert(std::is_trivially_destructible_v<T>, "no destructor runs on an error");
    return new (palloc(sizeof(T))) T(std::forward<Args>(args)...);
}

template <typename T>
inline constexpr size_t element_size = sizeof(T); // NOLINT(bugprone-sizeof-expression)

// Uninitialized; may exceed 1 GB.
template <typename T>
T *allocate(size_t count)
{
    static_assert(std::is_trivially_copyable_v<T>);
    return static_cast<T *>(palloc_extended(count * element_size<T>, MCXT_ALLOC_HUGE));
}

template <typename T>
T *allocate_zeroed(size_t count)
{
    static_assert(std::is_trivially_copyable_v<T>);
    return static_cast<T *>(
        palloc_extended(count * element_size<T>, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO));
}

// A child of the current context. The name must outlive it.
inline MemoryContext new_context(const char *name)
{
    return AllocSetContextCreateInternal(CurrentMemoryContext, name, ALLOCSET_DEFAULT_SIZES);
}

template <typename Body>
void in_context(MemoryContext context, Body &&body)
{
    MemoryContext previous = MemoryContextSwitchTo(context);
    body();
    MemoryContextSwitchTo(previous);
}

// Frees all that body allocates.
template <typename Body>
void in_scratch_context(const char *name, Body &&body)
{
    MemoryContext scratch = new_context(name);
    in_context(scratch, body);
    MemoryContextDelete(scratch);
}

inline size_t maintenance_memory()
{
    return static_cast<size_t>(maintenance_work_mem) * 1024;
}

// For a tuplestore that is written once and read in order, which gains little from memory.
inline int spool_memory_kb()
{
    return std::max(64, maintenance_work_mem / 16);
}

// A growable array in the context that was current at its construction. A copy shares the elements.
template <typename T>
class Vector {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    T &push_back(T value)
    {
        if (size_ == capacity_)
            reserve(std::max<size_t>(8, capacity_ * 2));
        return *new (data_ + size_++) T(value);
    }

    void reserve(size_t capacity)
    {
        if (capacity <= capacity_)
            return;
        const size_t bytes = capacity * element_size<T>;
        data_ = static_cast<T *>(data_ == nullptr ? MemoryContextAllocHuge(context_, bytes)
                                                  : repalloc_huge(data_, bytes));
        capacity_ = capacity;
    }

    // New elements are value-initialized.
    void resize(size_t size)
    {
        if (size > capacity_)
            reserve(std::max(size, capacity_ * 2));
        for (size_t i = size_; i < size; i++)
            new (data_ + i) T();
        size_ = size;
    }

    void clear() { size_ = 0; }
    void pop_back() { size_--; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T *data() const { return data_; }
    T *begin() const { return data_; }
    T *end() const { return data_ + size_; }
    T &back() const { return data_[size_ - 1]; }
    T &operator[](size_t i) const { return data_[i]; }
    bool contains(const T &value) const { return std::find(begin(), end(), value) != end(); }

private:
    MemoryContext context_ = CurrentMemoryContext;
    T *data_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

// for (Oid id : each_oid(list)), for (auto *node : each<Node>(list))
template <typename T, T ListCell::*Member, typename Result>
class ListRange {
public:
    struct Iterator {
        const ListCell *cell;
        Result operator*() const { return static_cast<Result>(cell->*Member); }
        void operator++() { cell++; }
        bool operator==(const Iterator &) const = default;
    };

    explicit ListRange(const List *list) : list_(list) {}
    Iterator begin() const { return {list_ != NIL ? list_->elements : nullptr}; }
    Iterator end() const { return {list_ != NIL ? list_->elements + list_->length : nullptr}; }

private:
    const List *list_;
};

inline auto each_oid(const List *list)
{
    return ListRange<Oid, &ListCell::oid_value, Oid>(list);
}

template <typename T>
auto each(const List *list)
{
    return ListRange<void *, &ListCell::ptr_value, T *>(list);
}

} // namespace restock
