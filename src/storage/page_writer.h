// Appends pages to a new file, past the shared buffers.
#pragma once

#include "pg/memory.h"

namespace restock {

// The fork must be empty, and nothing may read it before finish().
class PageWriter {
public:
    // In a standard page, WAL omits the space between pd_lower and pd_upper.
    enum class Layout { standard, opaque };

    explicit PageWriter(Relation rel, ForkNumber fork = MAIN_FORKNUM,
                        Layout layout = Layout::standard);

    // The number that the next page gets.
    BlockNumber size() const { return written_ + buffered_; }

    // An uninitialized page, to fill before the next call.
    Page add_page();

    // Replaces a page added earlier.
    void rewrite(BlockNumber block, Page page);

    // Makes the file as durable as its table is.
    void finish();

private:
    Page buffered_page(BlockNumber i) const { return pages_ + size_t{i} * BLCKSZ; }
    void log(std::span<BlockNumber> blocks, Page *pages);
    void flush();

    Relation rel_;
    ForkNumber fork_;
    Layout layout_;
    bool logged_;
    XLogRecPtr checkpoint_;
    char *pages_;
    BlockNumber capacity_ = 1;
    BlockNumber buffered_ = 0;
    BlockNumber written_ = 0;
};

// Gives a new unlogged index its empty form for after a crash; does nothing for others.
void write_init_fork(Relation index);

// Copies a fork, as it is, into the same empty fork of another relation.
void copy_fork(Relation from, Relation to, ForkNumber fork = MAIN_FORKNUM);

} // namespace restock
