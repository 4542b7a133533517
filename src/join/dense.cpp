#include "join/dense.h"

#include "pg/sql.h"
#include "pg/types.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace restock::join {
namespace {

constexpr size_t block_bytes = size_t{16} * 1024;
constexpr Position block_rows = 2048;

template <typename Visit>
void for_each_value(Tuplestorestate *store, TupleDesc columns, Visit visit)
{
    tuplestore_select_read_pointer(store, 0);
    tuplestore_rescan(store);
    for_each_stored_row(store, columns, [&](const Datum *values, const bool *nulls) {
        if (!nulls[0])
            visit(values[0], DatumGetInt32(values[1]));
    });
}

} // namespace

DenseRows::DenseRows(TupleDesc columns, size_t memory) : columns_(columns), memory_(memory)
{
    initStringInfo(&pending_);
}

void DenseRows::add(const Datum *values, const bool *nulls)
{
    if (size_ == no_match - 1)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the dense side of a partition join has more than %d rows", size_));
    for (int i = 0; i < columns_->natts; i++) {
        const FormData_pg_attribute &column = *TupleDescAttr(columns_, i);
        const Size bytes = datumEstimateSpace(values[i], nulls[i], column.attbyval, column.attlen);
        enlargeStringInfo(&pending_, static_cast<int>(bytes));
        char *end = pending_.data + pending_.len;
        datumSerialize(values[i], nulls[i], column.attbyval, column.attlen, &end);
        pending_.len += static_cast<int>(bytes);
    }
    size_++;
    pending_rows_++;
    if (static_cast<size_t>(pending_.len) >= block_bytes || pending_rows_ == block_rows)
        finish();
}

void DenseRows::finish()
{
    if (pending_rows_ == 0)
        return;
    Block block{size_ - pending_rows_, size_, nullptr, 0, 0, static_cast<size_t>(pending_.len)};
    if (MemoryContextMemAllocated(kept_, false) + 2 * block.bytes <= memory_) {
        in_context(kept_, [&] { block.cells = decode(pending_.data, block); });
    } else {
        if (file_ == nullptr)
            in_context(kept_, [&] { file_ = BufFileCreateTemp(false); });
        BufFileTell(file_, &block.file_number, &block.offset);
        BufFileWrite(file_, pending_.data, block.bytes);
    }
    blocks_.push_back(block);
    resetStringInfo(&pending_);
    pending_rows_ = 0;
}

const Cell *DenseRows::decode(char *bytes, const Block &block) const
{
    const size_t count = static_cast<size_t>(block.end - block.first) * columns_->natts;
    Cell *cells = allocate<Cell>(count);
    for (Cell &cell : std::span(cells, count))
        cell.value = datumRestore(&bytes, &cell.is_null);
    return cells;
}

void DenseRows::load(Position position)
{
    current_ = *std::partition_point(blocks_.begin(), blocks_.end(),
                                     [&](const Block &block) { return block.end <= position; });
    if (current_.cells != nullptr)
        return;
    MemoryContextReset(loaded_);
    in_context(loaded_, [&] {
        char *bytes = allocate<char>(current_.bytes);
        if (BufFileSeek(file_, current_.file_number, current_.offset, SEEK_SET) != 0 ||
            BufFileRead(file_, bytes, current_.bytes) != current_.bytes)
            ereport(ERROR, errcode_for_file_access(), errmsg("could not read from temporary file"));
        current_.cells = decode(bytes, current_);
    });
}

void DenseRows::close()
{
    if (file_ != nullptr)
        BufFileClose(file_);
}

DenseLookup::DenseLookup(Tuplestorestate *store, TupleDesc columns, Position rows)
    : next_(allocate<Position>(rows))
{
    int64 least = PG_INT64_MAX;
    int64 greatest = PG_INT64_MIN;
    for_each_value(store, columns, [&](Datum value, Position) {
        least = std::min(least, as_integer(value));
        greatest = std::max(greatest, as_integer(value));
    });
    least_ = static_cast<Datum>(least);
    const uint64 range = static_cast<uint64>(greatest) - least_;
    if (range >= static_cast<uint64>(rows) * 16)
        scattered_ = make<ImageSet>(SIZE_MAX);
    first_.resize(scattered_ != nullptr ? rows : range + 1);
    std::fill(first_.begin(), first_.end(), no_match);

    for_each_value(store, columns, [&](const Datum &value, Position position) {
        const std::string_view image(reinterpret_cast<const char *>(&value), sizeof value);
        const uint64 index = scattered_ != nullptr ? scattered_->insert(scattered_->prefetch(image))
                                                   : value - least_;
        next_[position] = std::exchange(first_[index], position);
    });
}

} // namespace restock::join
