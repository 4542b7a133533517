// Direct access to the tables of mview.sql: no planning, no rights, and no isolation level.
#pragma once

#include "pg/catalog.h"

namespace restock {

int32 next_mview_id();

// Valid during the visit, like whatever it points to.
class OwnRow {
public:
    OwnRow(Relation table, HeapTuple tuple) : table_(table), tuple_(tuple) {}

    // Columns count from 0.
    std::optional<Datum> optional(int column) const;
    Datum operator[](int column) const { return optional(column).value_or(0); }
    void remove() const { CatalogTupleDelete(table_, &tuple_->t_self); }

private:
    Relation table_;
    HeapTuple tuple_;
};

void insert_own_row(const char *name, std::initializer_list<std::optional<Datum>> values);

namespace detail {
SysScanDesc begin_own_scan(Relation table, std::optional<Datum> key, Snapshot snapshot);
Relation open_own_table(const char *name, LOCKMODE mode);
} // namespace detail

// Visits the rows whose first column is the key, or all. With no snapshot, the latest.
template <typename Visit>
void scan_own_rows(const char *name, std::optional<Datum> key, Snapshot snapshot, Visit &&visit,
                   LOCKMODE mode = AccessShareLock)
{
    Relation table = detail::open_own_table(name, mode);
    SysScanDesc scan = detail::begin_own_scan(table, key, snapshot);
    while (HeapTuple tuple = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        visit(OwnRow(table, tuple));
    }
    systable_endscan(scan);
    table_close(table, mode == AccessShareLock ? mode : NoLock);
}

template <typename Condition>
void remove_own_rows(const char *name, std::optional<Datum> key, Snapshot snapshot,
                     Condition &&condition)
{
    scan_own_rows(
        name, key, snapshot,
        [&](const OwnRow &row) {
            if (condition(row))
                row.remove();
        },
        RowExclusiveLock);
    CommandCounterIncrement();
}

Datum int8_array(std::span<const int64> values);
std::span<int64> copy_int8_array(Datum array);

} // namespace restock
