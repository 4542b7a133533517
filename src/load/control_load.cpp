// restock.load_control()
#include "load/control_bad_files.h"
#include "load/control_layout.h"
#include "load/loader.h"
#include "pg/arrays.h"
#include "pg/catalog.h"
#include "pg/error_context.h"
#include "pg/function.h"
#include "pg/names.h"
#include "pg/query.h"
#include "pg/roles.h"
#include "pg/sql.h"

namespace restock {
namespace {

// Later passes only ever withdraw more records, which makes them end.
constexpr int passes_that_may_relent = 8;

PublishMode mode_of(ctl::Method method)
{
    return method == ctl::Method::insert   ? PublishMode::new_only
           : method == ctl::Method::append ? PublishMode::append
                                           : PublishMode::replace;
}

Oid scope_of(const TableLoad &table)
{
    const Vector<Oid> *partitions = table.options.only_partitions;
    return partitions != nullptr ? (*partitions)[0] : table.target;
}

// The pipeline's hints name the arguments of restock.publish(), which a control file does not have.
void reword_hint(std::span<const ctl::Table> clauses)
{
    if (geterrcode() == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
        errhint("Nothing was changed. Correct the records, or raise ERRORS.");
    else if (geterrcode() == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE &&
             std::ranges::any_of(clauses, [](const ctl::Table &clause) {
                 return clause.method == ctl::Method::insert;
             }))
        errhint("INSERT, the default, needs an empty table; APPEND and REPLACE do not.");
}

class ControlLoad {
public:
    ControlLoad(const ControlScript &script, const char *exceptions_into, SetAsideOptions set_aside)
        : script_(&script), files_(script), set_aside_(set_aside)
    {
        set_aside_.rejected |=
            files_.holds_rejects() || (is_shared() && exceptions_into != nullptr);
        set_aside_.discarded |= files_.holds_discards();
        for (ctl::Table &clause : script.file().tables)
            add_table(clause, exceptions_into);
    }

    void run()
    {
        const bool may_repeat = is_shared() && set_aside_.rejected;
        Input input(script_->inputs(), script_->encoding(), is_shared());
        if (may_repeat)
            read_through(input);
        with_error_context([&] { reword_hint(script_->file().tables); },
                           [&] {
                               int pass = 1;
                               while (!load_once(input, may_repeat || files_.holds_rejects(), pass))
                                   pass++;
                           });
        input.close();
        files_.write();
        if (layouts_[0]->tally.reached_discard_limit)
            ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                    errmsg("the number of discarded records has reached DISCARDMAX"));
    }

    void return_rows(FunctionCallInfo fcinfo) const
    {
        for (size_t i = 0; i < tables_.size(); i++) {
            const LoadCounts &counts = counts_[i];
            const ctl::Tally &tally = layouts_[i]->tally;
            return_row(fcinfo, {ObjectIdGetDatum(tables_[i].target), counts.read, counts.loaded,
                                counts.rejected, counts.discarded, counts.batch, tally.skipped,
                                tally.all_null, tally.discarded_by_all});
        }
    }

private:
    bool is_shared() const { return script_->file().tables.size() > 1; }

    void add_table(ctl::Table &clause, const char *exceptions_into)
    {
        const Oid target = find_table(clause);
        require_privilege(target, ACL_INSERT);
        const uint64 errors = script_->file().options.errors;
        TableLoad table{
            .target = target,
            .layout = layouts_.push_back(make<ControlLayout>(*script_, tables_.size())),
            .options = {.mode = mode_of(clause.method), .duplicates = DuplicateRule::keep_first},
            .exceptions_into = exceptions_into,
            .reject_limit = psprintf(UINT64_FORMAT, errors)};
        if (clause.partition) {
            auto *partitions = make<Vector<Oid>>();
            partitions->push_back(find_partition(target, *clause.partition));
            table.options.only_partitions = partitions;
        }
        for (ctl::Field &field : clause.fields)
            if (field.sequence_from != ctl::Field::SequenceFrom::number)
                start_sequence(field, table);
        follow_earlier(table, clause.name.place);
        table.options.whole_table = table.options.mode != PublishMode::append;
        tables_.push_back(table);
    }

    // A table is emptied, or found empty, once: before any clause puts rows into it.
    void follow_earlier(TableLoad &table, ctl::Place place) const
    {
        const Oid scope = scope_of(table);
        for (const TableLoad &earlier : tables_) {
            if (table.options.mode == PublishMode::append ||
                (!is_within(scope, scope_of(earlier)) && !is_within(scope_of(earlier), scope)))
                continue;
            if (earlier.options.mode == PublishMode::append || !is_within(scope, scope_of(earlier)))
                raise_at(place, ERRCODE_FEATURE_NOT_SUPPORTED,
                         "an earlier clause loads some of this table, so this one must APPEND");
            table.options.mode = PublishMode::append;
        }
    }

    static void start_sequence(ctl::Field &field, const TableLoad &table)
    {
        field.sequence_start = field.sequence_step;
        if (table.options.mode == PublishMode::replace && table.options.only_partitions == nullptr)
            return;
        Relation target = LockBudget::from_setting().open(table.target, AccessShareLock);
        const char *column = column_name(RelationGetDescr(target), find_column(target, field.name));
        const char *base = field.sequence_from == ctl::Field::SequenceFrom::max
                               ? psprintf("coalesce(max(%s)::bigint, 0)", quote_identifier(column))
                               : "count(*)";
        table_close(target, NoLock);
        with_catalog_first([&] {
            const char *sql =
                psprintf("SELECT %s + $1 FROM %s", base, qualified_name(table.target));
            field.sequence_start = DatumGetInt64(
                run_sql(sql, {{INT8OID, Int64GetDatum(field.sequence_step)}}).value(0, 0).value());
        });
    }

    // The recording of the input must outlast a pass that is rolled back.
    static void read_through(Input &input)
    {
        while (input.next_file()) {
            while (!input.ends_file()) {
                input.consume(input.window().size());
                input.extend();
            }
        }
    }

    // False if it has rolled back, to be repeated.
    bool load_once(Input &input, bool guarded, int pass)
    {
        if (!guarded) {
            counts_ = load_files(input, tables_, set_aside_);
            return true;
        }
        bool must_repeat = false;
        ErrorData *error = try_in_subtransaction([&] {
            counts_ = load_files(input, tables_, set_aside_);
            must_repeat = is_shared() && withdraw_rejects(pass <= passes_that_may_relent);
            if (must_repeat)
                ereport(ERROR, errmsg_internal("the pass must be repeated"));
        });
        if (error == nullptr || must_repeat)
            return !must_repeat;
        // As in SQL*Loader, the bad file shows why the load has stopped.
        if (error->sqlerrcode == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
            files_.write();
        ReThrowError(error);
    }

    // A record that one clause rejects goes into no table. Withdrawing it can change the verdict on
    // others: its children lose their parent, and its duplicate comes first. Returns whether the
    // set of withdrawn records has changed.
    bool withdraw_rejects(bool may_relent)
    {
        Vector<IdSet> faulty;
        faulty.resize(layouts_.size());
        IdSet faulty_anywhere;
        const char *sql =
            "SELECT number, table_number FROM restock.set_aside_records() WHERE NOT discarded";
        QueryCursor cursor(parse_query(sql), sql);
        cursor.fetch(0, [&](TupleTableSlot *row) {
            slot_getallattrs(row);
            const uint64 number = DatumGetInt64(row->tts_values[0]);
            const int table = DatumGetInt32(row->tts_values[1]) - 1;
            if (!layouts_[table]->withdrawn.contains(number)) {
                faulty[table].add(number);
                faulty_anywhere.add(number);
            }
        });
        cursor.close();

        bool changed = false;
        for (size_t i = 0; i < layouts_.size(); i++) {
            IdSet &withdrawn = layouts_[i]->withdrawn;
            const IdSet &selected = layouts_[i]->selected;
            for (auto number = selected.next(0); number; number = selected.next(*number + 1)) {
                const bool was = withdrawn.contains(*number);
                const bool is = faulty_anywhere.contains(*number) && !faulty[i].contains(*number);
                if (is == was || (was && !may_relent))
                    continue;
                changed = true;
                if (is)
                    withdrawn.add(*number);
                else
                    withdrawn.remove(*number);
            }
        }
        return changed;
    }

    const ControlScript *script_;
    BadFiles files_;
    SetAsideOptions set_aside_;
    Vector<ControlLayout *> layouts_;
    Vector<TableLoad> tables_;
    Vector<LoadCounts> counts_;
};

} // namespace

RESTOCK_FUNCTION(load_control)
{
    const char *control = text_arg(fcinfo, 0);
    const char *file = optional_text_arg(fcinfo, 1);
    const bool from_client = !PG_ARGISNULL(7);
    if (from_client && file != nullptr)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("file and client_files exclude each other"));
    const ControlScript &script =
        from_client ? ControlScript::parse_for_client(control, text_elements(PG_GETARG_DATUM(7)))
                    : ControlScript::parse(control, file);

    ctl::Options &options = script.file().options;
    options.skip = count_arg(fcinfo, 3).value_or(options.skip);
    options.errors = count_arg(fcinfo, 4).value_or(options.errors);
    options.load = count_arg(fcinfo, 5).value_or(options.load);
    if (const std::optional<uint64> limit = count_arg(fcinfo, 6))
        options.discard_limit = limit;
    if (options.generate_only && !from_client)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the control file says EXTERNAL_TABLE=GENERATE_ONLY"),
                errhint("Call restock.external_table_ddl()."));

    ControlLoad load(script, optional_text_arg(fcinfo, 2), {from_client, bool_arg(fcinfo, 8)});
    load.run();
    load.return_rows(fcinfo);
    return 0;
}

} // namespace restock
