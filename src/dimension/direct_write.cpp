#include "dimension/direct_write.h"

#include "pg/catalog.h"
#include "pg/roles.h"
#include "storage/appender.h"
#include "storage/updater.h"

extern "C" {
#include "catalog/pg_trigger.h"
}

namespace restock::dimension {
namespace {

// The columns are as they were when the call began.
bool is_plain(Oid relid, TupleDesc columns)
{
    Relation table = table_open(relid, NoLock);
    bool plain = table->rd_rules == nullptr && equalTupleDescs(RelationGetDescr(table), columns) &&
                 !has_user_trigger(table, TRIGGER_TYPE_INSERT) &&
                 !has_user_trigger(table, TRIGGER_TYPE_UPDATE);
    for (int i = 0; i < columns->natts; i++)
        plain &= TupleDescAttr(columns, i)->attgenerated == '\0';
    table_close(table, NoLock);
    return plain;
}

} // namespace

bool can_write_directly(const Target &target, const Leaf &leaf, std::span<const int> assigned)
{
    const Oid relid = target.relid();
    return is_within(leaf.relid, relid) && has_privilege(relid, ACL_SELECT) &&
           has_privilege(relid, ACL_UPDATE) &&
           pg_namespace_aclcheck(get_rel_namespace(relid), GetUserId(), ACL_USAGE) == ACLCHECK_OK &&
           !row_security_applies(relid) && is_plain(relid, target.columns()) &&
           is_plain(leaf.relid, leaf.columns) && std::ranges::none_of(assigned, [&](int column) {
               return TupleDescAttr(target.columns(), column)->attidentity ==
                      ATTRIBUTE_IDENTITY_ALWAYS;
           });
}

bool can_write_directly(const ChangeShape &shape)
{
    const Target &target = *shape.target;
    return !is_partitioned(target.table()) && !target.table()->rd_rel->relispartition &&
           target.leaves().size() == 1 &&
           can_write_directly(target, target.leaves()[0], shape.reopened);
}

// In the statement's order, and with the foreign keys checked at the end as well.
Tally write_directly(const ChangeShape &shape, RejectStore &rows)
{
    Tally written{};
    const auto for_each_row = [&](std::initializer_list<Action> actions, auto &&visit) {
        rows.rewind();
        for_each_stored_row(
            rows.rows(), shape.row_type, [&](const Datum *values, const bool *nulls) {
                const auto action =
                    static_cast<Action>(DatumGetInt32(values[shape.action_column()]));
                if (std::ranges::contains(actions, action))
                    visit(action, values, nulls);
            });
    };

    Vector<LeafUpdater::Assignment> assignments;
    LeafUpdater updater(shape.target->table(), LeafUpdater::OldVersions::weeded);
    const auto update = [&](Action action, const Datum *values, const bool * /*nulls*/) {
        const Place place = Place::load(values + shape.place_column);
        if (!updater.update(place.tid, place.inserter, assignments))
            shape.refuse_changed_rows();
        written[number_of(action)]++;
    };
    const auto overwrite = [&](Action action, const Datum *values, const bool *nulls) {
        assignments.clear();
        for (const int column : action == Action::reopen ? shape.reopened : shape.overwritten)
            assignments.push_back({column, values[column], nulls[column]});
        update(action, values, nulls);
    };
    updater.run([&] {
        if (shape.versions != nullptr) {
            for (const auto &[column, value] : shape.versions->closing_values())
                assignments.push_back({column, value, false});
            for_each_row({Action::version}, update);
        }
        for_each_row({Action::overwrite, Action::reopen}, overwrite);
    });

    LeafAppender appender(shape.target->table(), LeafAppender::ForeignKeys::unchecked);
    for_each_row({Action::version, Action::insert},
                 [&](Action action, const Datum *values, const bool *nulls) {
                     appender.add(values, nulls);
                     written[number_of(Action::insert)] += action == Action::insert ? 1 : 0;
                 });
    appender.finish();
    updater.finish();
    return written;
}

} // namespace restock::dimension
