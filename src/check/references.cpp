#include "check/references.h"

#include "check/foreign_key.h"
#include "check/table_source.h"
#include "pg/catalog.h"
#include "pg/roles.h"

extern "C" {
#include "catalog/pg_constraint.h"
}

namespace restock {
namespace {

struct IncomingKey {
    Oid constraint; // as declared
    Vector<Oid> old_indexes;
    Vector<Oid> new_indexes;
};

Vector<IncomingKey> incoming_keys(std::span<const Oid> tables, const SwapPlan &plan)
{
    Vector<IncomingKey> keys;
    for (const Oid relid : tables) {
        Relation table = table_open(relid, NoLock);
        const bool empty = RelationGetNumberOfBlocks(table) == 0;
        for (const Trigger &trigger : empty ? Vector<Trigger>() : referencing_triggers(table)) {
            const Oid declared = declared_constraint(trigger.tgconstraint);
            IncomingKey *key = std::ranges::find_if(
                keys, [&](const IncomingKey &known) { return known.constraint == declared; });
            if (key == keys.end())
                key = &keys.push_back({declared, {}, {}});
            if (!key->old_indexes.contains(trigger.tgconstrindid)) {
                key->old_indexes.push_back(trigger.tgconstrindid);
                key->new_indexes.push_back(plan.partner_of(trigger.tgconstrindid));
            }
        }
        table_close(table, NoLock);
    }
    return keys;
}

void check_referring_rows(Relation referring, const IncomingKey &incoming, const char *name)
{
    const Oid relid = RelationGetRelid(referring);
    ForeignKey *key = read_foreign_key(incoming.constraint, referring);
    TableSource source({&relid, 1}, register_latest_snapshot());
    auto *batch = make<RowBatch>(source.row_type(), referring);
    Reference reference({.kind = TableConstraint::Kind::foreign_key,
                         .name = name,
                         .table = relid,
                         .foreign_key = key},
                        *batch, batch->source);
    size_t memory = maintenance_memory();
    Dimension new_keys(*key, incoming.new_indexes, source.expected_rows(), memory);
    Dimension old_keys(*key, incoming.old_indexes, source.expected_rows(), memory);

    const auto check_batch = [&] {
        const Rows rows = reference.prepare(all_rows(batch->size()));
        Selection not_in_new;
        Selection in_neither;
        new_keys.find_missing(reference.key(), rows, not_in_new);
        old_keys.find_missing(reference.key(), not_in_new.rows(), in_neither);
        const Rows gone = not_in_new.rows();
        const auto orphan = std::mismatch(gone.begin(), gone.end(), in_neither.rows().begin(),
                                          in_neither.rows().end());
        if (orphan.first != gone.end())
            ereport(ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
                    errmsg("replacing rows of \"%s\" violates foreign key constraint \"%s\" on "
                           "table \"%s\"",
                           get_rel_name(key->referenced), name, RelationGetRelationName(referring)),
                    errdetail("Key %s is still referenced, and is not among the new rows.",
                              batch->source.describe(*orphan.first, key->declared_columns)),
                    errtableconstraint(referring, name));
    };
    for (batch->begin(); source.next(*batch); batch->begin())
        in_context(batch->memory(), check_batch);
    old_keys.close();
    new_keys.close();
    source.close();
}

void check_key(const IncomingKey &incoming, std::span<const Oid> tables, LockBudget &locks)
{
    const auto *key = form_of<Form_pg_constraint>(
        copy_catalog_row(CONSTROID, ObjectIdGetDatum(incoming.constraint)));
    const char *name = NameStr(key->conname);
    for (const Oid relid : locks.lock_with_partitions(key->conrelid, ShareLock)) {
        const bool swapped = std::ranges::contains(tables, relid);
        // The new rows of a table that refers to itself have been checked as a hierarchy.
        if (swapped &&
            (is_within(relid, key->confrelid) || is_within(key->confrelid, key->conrelid)))
            continue;
        Relation referring = table_open(relid, NoLock);
        if (swapped || (!is_partitioned(referring) && !is_heap(referring)))
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot check foreign key constraint \"%s\" of table \"%s\"", name,
                           RelationGetRelationName(referring)),
                    errdetail(swapped ? "Both of its tables would get other rows."
                                      : "The table is not a heap."));
        if (!is_partitioned(referring)) {
            in_scratch_context("restock references", [&] {
                run_as(role_for_expressions(referring),
                       [&] { check_referring_rows(referring, incoming, name); });
            });
        }
        table_close(referring, NoLock);
    }
}

} // namespace

void check_references(std::span<const Oid> tables, const SwapPlan &plan, LockBudget &locks)
{
    for (const IncomingKey &key : incoming_keys(tables, plan))
        check_key(key, tables, locks);
}

} // namespace restock
