// Turns one column of the fact into a small number, the code, that stands for the values of the
// grouping expressions that follow from it. Joins and expressions run once for each distinct value.
#pragma once

#include "mview/keys.h"
#include "mview/star_dimension.h"

namespace restock {

class StarAxis {
public:
    // Construct it in the memory's context.
    StarAxis(const StarQuery::Axis &axis, StarRow &row, LookupMemory &memory);

    std::span<StarDimension *const> dimensions() const { return dimensions_; }
    const StarQuery::Axis &definition() const { return axis_; }
    size_t dimension_rows() const { return dimensions_.empty() ? 0 : dimensions_[0]->size(); }

    // A batch goes through these in turn, the first with all of its rows. An expression is thus
    // evaluated only for rows that reach it in the query, and raises no error that the query would
    // not.
    void read(const Column &column, Rows rows);
    Rows admit(Rows rows);
    const uint32 *encode(Rows rows);

    // If set after a step, the axis is of no further use.
    const char *obstacle() const { return obstacle_; }

    // Puts the groupings in their places.
    void decode(uint32 code) const { groups_.restore(code, row_); }

    // Every value read, but NULL.
    void add_values_to(KeySet &keys) const;

private:
    // What is known of a value. From first_code on, it is the value's code.
    enum State : uint32 { unseen, seen, dropped, admitted, first_code };

    void forget_values();
    bool join(int row);
    uint32 code_for_row();
    uint32 find_equal_group();

    const StarQuery::Axis &axis_;
    StarRow &row_;
    LookupMemory &memory_;
    Vector<StarDimension *> dimensions_;
    const char *obstacle_ = nullptr;

    // Values are numbered from 1, and NULL is 0. The first dimension's keys serve, if there is one.
    MemoryContext values_context_ = new_context("pg_restock values");
    ImageSet *values_ = nullptr;
    Vector<uint32> states_;

    ImageSet group_images_;
    StringInfoData image_{};
    StoredRows groups_;
    uint32 group_count_ = 0;

    const Column *column_ = nullptr;
    std::array<uint32, batch_capacity> numbers_;
    std::array<uint32, batch_capacity> codes_;
    Selection admitted_;
};

} // namespace restock
