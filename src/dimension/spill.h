// Splits a feed that does not fit in memory, and the target's rows with it, by the hash of the key.
// As many parts as do fit stay there.
#pragma once

#include "dimension/feed.h"
#include "dimension/members.h"
#include "dimension/temp_file.h"

namespace restock::dimension {

class SpilledFeed final : public FeedReader {
public:
    void add(const FeedRow &row)
    {
        file_.write(&row, row.size());
        count_++;
    }

    void rewind() { file_.seek(0); }
    std::span<FeedRow *> next() override;
    uint64 expected_rows() const override { return count_; }

private:
    TempFile file_;
    uint64 count_ = 0;
    MemoryContext memory_ = new_context("restock spilled feed");
};

class SpilledMembers final : public MemberReader {
public:
    void add(const MemberBatch &batch, int row);
    void rewind() { file_.seek(0); }
    bool next(MemberBatch &batch) override;

private:
    struct Header {
        int32 leaf;
        uint32 length;
        BlockNumber block;
        uint32 offset;
    };

    TempFile file_;
};

class Spill {
public:
    struct Part {
        SpilledFeed feed;
        SpilledMembers members;
    };

    static constexpr int bits = 5;
    // Each level takes its own bits of the hash, and none of the 32 that the table uses.
    static constexpr int levels = (FeedRow::hash_bits - 32) / bits;

    explicit Spill(int level) : level_(level) {}

    // nullptr if it stays in memory.
    Part *part_for(uint64 hash)
    {
        const size_t number = (hash >> (level_ * bits)) % parts_.size();
        return number >= in_memory_ ? &parts_[number] : nullptr;
    }

    // Of those in memory, at least one goes to files, and at most that share stays.
    void keep_only(double share)
    {
        in_memory_ =
            std::min(static_cast<size_t>(share * static_cast<double>(in_memory_)), in_memory_ - 1);
    }

    std::span<Part> in_files() { return std::span(parts_).subspan(in_memory_); }

private:
    int level_;
    std::array<Part, 1 << bits> parts_;
    size_t in_memory_ = parts_.size();
};

} // namespace restock::dimension
