// Finds out whether every key by which rows refer to a dimension has a row there.
#pragma once

#include "storage/image_set.h"

namespace restock {

// It errs towards "no": for keys that are equal in different bytes, and when memory runs out.
class MatchCheck {
public:
    explicit MatchCheck(size_t memory) : keys_(memory) {}

    // First all references, then the dimension's rows.
    void refer_to(std::string_view key);
    void give_up() { is_hopeless_ = true; }
    void offer(std::string_view key);

    bool needs_rows() const { return !is_hopeless_ && found_ < keys_.size(); }
    bool all_matched() const { return !is_hopeless_ && found_ == keys_.size(); }

private:
    ImageSet keys_;
    Vector<bool> is_found_;
    uint32 found_ = 0;
    bool is_hopeless_ = false;
};

} // namespace restock
