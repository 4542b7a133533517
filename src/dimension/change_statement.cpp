#include "dimension/change_statement.h"

#include "dimension/text_list.h"
#include "pg/catalog.h"
#include "pg/names.h"

namespace restock::dimension {
namespace {

const char *has_action(const ChangeShape &shape, Action action)
{
    return psprintf("r.c%d OPERATOR(pg_catalog.=) %d", shape.action_column(),
                    static_cast<int>(action));
}

const char *update_sql(const ChangeShape &shape, Action action, const char *assignments,
                       const char *returning)
{
    return psprintf("UPDATE %s t SET %s FROM restock_rows r WHERE %s AND %s RETURNING %s",
                    qualified_name(shape.target->relid()), assignments, has_action(shape, action),
                    Place::condition(shape.place_column), returning);
}

// One statement, at whose end the foreign keys are checked, so that parents need not come first.
// It gives the number of rows written for each action. Updates go first, to free unique values.
const char *statement(const ChangeShape &shape, const Tally &offered)
{
    TextList names;
    TextList values;
    TextList assignments;
    TextList reopening;
    for (int i = 0; i < shape.place_column; i++) {
        if (!shape.target->is_stored(i))
            continue;
        names.add(shape.target->quoted_name(i));
        values.add(psprintf("r.c%d", i));
        const char *assignment = psprintf("%s = r.c%d", shape.target->quoted_name(i), i);
        if (shape.overwritten.contains(i))
            assignments.add(assignment);
        if (shape.reopened.contains(i))
            reopening.add(assignment);
    }
    const auto insert_from = [&](const char *rows) {
        return psprintf(
            "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s RETURNING NULL",
            qualified_name(shape.target->relid()), names.text(), values.text(), rows);
    };

    TextList steps;
    TextList counts;
    const auto add_step = [&](const char *name, const char *sql) {
        steps.add(psprintf("%s AS (%s)", name, sql));
        counts.add(psprintf("(SELECT pg_catalog.count(*) FROM %s) AS %s", name, name));
    };
    const bool opens = shape.versions != nullptr && offered[number_of(Action::version)] > 0;
    if (opens)
        add_step("versioned",
                 update_sql(shape, Action::version, shape.versions->closing_sql(), values.text()));
    if (offered[number_of(Action::overwrite)] > 0)
        add_step("updated", update_sql(shape, Action::overwrite, assignments.text(), "NULL"));
    if (offered[number_of(Action::reopen)] > 0)
        add_step("reopened", update_sql(shape, Action::reopen, reopening.text(), "NULL"));
    if (opens)
        add_step("opened", insert_from("versioned r"));
    if (offered[number_of(Action::insert)] > 0)
        add_step("inserted", insert_from(psprintf("restock_rows r WHERE %s",
                                                  has_action(shape, Action::insert))));
    return psprintf("WITH %s SELECT %s", steps.text(), counts.text());
}

// A row that a trigger or policy had the statement pass over is still in its place.
void require_unchanged(const ChangeShape &shape, const SqlOptions &rows, uint64 passed_over)
{
    const char *sql =
        psprintf("SELECT pg_catalog.count(*) FROM %s t, restock_rows r WHERE NOT %s AND %s",
                 qualified_name(shape.target->relid()), has_action(shape, Action::insert),
                 Place::condition(shape.place_column));
    if (run_on_latest(sql, {}, rows).value(0, 0).value_or(0) < passed_over)
        shape.refuse_changed_rows();
}

} // namespace

Tally write_by_statement(const ChangeShape &shape, RejectStore &rows)
{
    Tally offered{};
    for (rows.rewind(); rows.next();)
        offered[rows.tag()]++;
    const SqlOptions options{.rows = rows.rows(), .row_type = shape.row_type};
    const char *sql = statement(shape, offered);
    const SqlResult result = shape.versions != nullptr ? shape.versions->run(sql, options)
                                                       : run_on_latest(sql, {}, options);
    const auto count = [&](const char *step) -> uint64 {
        const int column = find_column(result.columns, step);
        return column >= 0 ? *result.value(0, column) : 0;
    };
    const uint64 updates = rows.count() - offered[number_of(Action::insert)];
    const uint64 done = count("updated") + count("versioned") + count("reopened");
    if (done < updates)
        require_unchanged(shape, options, updates - done);
    // Under inheritance, a trigger that returns NULL has usually put the row in a child.
    const bool has_children =
        !is_partitioned(shape.target->table()) && shape.target->leaves().size() > 1;
    if (count("opened") < count("versioned") && !has_children)
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("a trigger on \"%s\" passed over the new version of a member",
                       get_rel_name(shape.target->relid())),
                errdetail("The member would be left with no current version."));
    return {count("inserted"), count("updated"), count("versioned"), count("reopened")};
}

} // namespace restock::dimension
