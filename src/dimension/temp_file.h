// A temporary file that is written once and then read. A short one stays in memory.
#pragma once

#include "pg/memory.h"

extern "C" {
#include "storage/buffile.h"
}

namespace restock::dimension {

class TempFile {
public:
    // The second kind survives commits, and goes with the current memory context.
    enum class Lasts { transaction, memory_context };

    explicit TempFile(Lasts lasts = Lasts::transaction);

    void write(const void *bytes, size_t size);
    uint64 size() const { return size_; }

    // Reading starts with a seek.
    void seek(uint64 position);
    uint64 position() const { return position_; }
    bool at_end() const { return position_ == size_; }
    void read(void *bytes, size_t size);

    template <typename T>
    T read()
    {
        T value;
        read(&value, sizeof value);
        return value;
    }

    // Leaves it empty.
    void close();

private:
    Lasts lasts_;
    MemoryContext context_ = CurrentMemoryContext;
    Vector<char> start_; // all the bytes, until there is a file
    BufFile *file_ = nullptr;
    uint64 size_ = 0;
    uint64 position_ = 0;
    MemoryContextCallback on_reset_{};
};

} // namespace restock::dimension
