#include "load/loader.h"

#include "load/file_rows.h"
#include "load/set_aside.h"
#include "load/tuple_former.h"
#include "pg/function.h"
#include "pg/progress.h"
#include "pg/roles.h"

namespace restock {
namespace {

// What the passes over one input share.
struct Load {
    Input &input;
    SetAside *set_aside;
    bool keeps_discards;
    int table_number = 0; // from 1
    bool is_last_pass = false;
    IdSet taken = {}; // the records that an earlier table did not discard
};

// Its rows have the target's layout, less the columns that the file lacks, so that they usually go
// onto pages as they are.
class FileSource final : public RowSource {
public:
    FileSource(Load &load, const FilePlan &plan, Relation target)
        : load_(&load), rows_(load.input, plan, RelationGetDescr(target))
    {
        TupleDesc columns = RelationGetDescr(target);
        Vector<int> given;
        for (int i = 0; i < columns->natts; i++)
            if (rows_.column(i) != nullptr || TupleDescAttr(columns, i)->attisdropped)
                given.push_back(i);
        row_type_ = CreateTemplateTupleDesc(static_cast<int>(given.size()));
        for (const int i : given) {
            Column *values = rows_.column(i);
            if (values == nullptr)
                (values = make<Column>())->nulls.fill(true);
            columns_.push_back(values);
            TupleDescCopyEntry(row_type_, static_cast<AttrNumber>(columns_.size()), columns,
                               static_cast<AttrNumber>(i + 1));
        }
    }

    TupleDesc row_type() const override { return row_type_; }
    const char *name() const override { return "file"; }
    uint64 expected_rows() const override { return load_->input.expected_lines(); }
    uint64 discarded() const { return discarded_; }
    void close() override {}

    const char *file_name(const core::Record &record) const override
    {
        return load_->input.file_name(record.file);
    }

    const char *text_of(const core::Record &record) const override
    {
        return load_->input.encoding().readable_record(record.bytes);
    }

    bool next(RowBatch &batch) override
    {
        batch.tuples.clear();
        for (bool more = true; more && batch.size() == 0;) {
            batch.begin();
            in_context(batch.memory(), [&] {
                more = rows_.next();
                if (more)
                    fill(batch);
            });
        }
        return batch.size() > 0;
    }

private:
    void fill(RowBatch &batch)
    {
        const core::RecordBatch &records = rows_.records();
        note_discards(records);
        form_tuples(columns_, records.size(), count_, batch.tuples);
        count_ += records.size();
        batch.records = &records.record(0);
        for (const FileRows::Fault &fault : rows_.faults()) {
            if (fault.column < 0) {
                batch.reject_record(fault.row, fault.violation.reason);
                continue;
            }
            batch.mark_unknown(fault.row, fault.column);
            batch.reject(fault.row, fault.violation);
        }
    }

    void note_discards(const core::RecordBatch &records)
    {
        discarded_ += records.discarded().size();
        if (!load_->keeps_discards)
            return;
        if (!load_->is_last_pass) {
            for (int row = 0; row < records.size(); row++)
                load_->taken.add(records.record(row).number);
            return;
        }
        for (const core::Record &record : records.discarded())
            if (!load_->taken.contains(record.number))
                load_->set_aside->add(record, file_name(record), 0, InvalidOid, {});
    }

    Load *load_;
    FileRows rows_;
    TupleDesc row_type_ = nullptr;
    Vector<Column *> columns_;
    uint64 count_ = 0;
    uint64 discarded_ = 0;
};

class FileFeed final : public Feed, private RejectListener {
public:
    FileFeed(Load &load, const TableLoad &table, bool sets_rejects_aside)
        : load_(&load), table_(&table)
    {
        rejects = {table.exceptions_into, table.reject_limit};
        if (sets_rejects_aside)
            rejects.listener = this;
    }

    RowSource &open(Relation target, LockBudget & /*locks*/) override
    {
        source_ = make<FileSource>(*load_, table_->layout->plan(target, load_->input), target);
        return *source_;
    }

    uint64 discarded() const { return source_->discarded(); }

private:
    void rejected(const Reject &reject) override
    {
        load_->set_aside->add(reject.origin, reject.source, load_->table_number, table_->target,
                              reject.violations);
    }

    Load *load_;
    const TableLoad *table_;
    FileSource *source_ = nullptr;
};

} // namespace

Vector<LoadCounts> load_files(Input &input, std::span<const TableLoad> tables,
                              SetAsideOptions set_aside)
{
    // First, so that a load that fails early does not show the records of the one before.
    SetAside records;
    require_writable("a load");
    for (const TableLoad &table : tables)
        require_privilege(table.target, ACL_INSERT);

    Load load{input, &records, set_aside.discarded};
    LockBudget locks = LockBudget::from_setting();
    Vector<LoadCounts> counts;
    for (const TableLoad &table : tables) {
        progress::begin(progress::Call::load, table.target);
        load.input.rewind();
        load.is_last_pass = ++load.table_number == std::ssize(tables);
        FileFeed feed(load, table, set_aside.rejected);
        const Published result = publish_rows(table.target, feed, table.options, locks);
        CommandCounterIncrement();
        counts.push_back({result.checked + feed.discarded(), result.published(), result.rejected,
                          feed.discarded() + result.skipped, result.batch});
    }
    progress::end();
    return counts;
}

} // namespace restock
