// restock.merge_dimension()
//
// A diff sets aside the rows of the feed that are new or changed. Only those are completed with the
// columns that the feed lacks, checked and written.
#include "check/replay.h"
#include "dimension/change_finder.h"
#include "dimension/change_writer.h"
#include "pg/catalog.h"
#include "pg/function.h"
#include "pg/injection.h"
#include "pg/names.h"
#include "pg/progress.h"
#include "pg/query.h"
#include "pg/roles.h"

namespace restock::dimension {
namespace {

constexpr int most_rounds = 10;

struct Arguments {
    Oid target;
    const char *source;
    Datum key;
    Datum history;
    VersionArguments versions;
    bool close_missing;
    const char *exceptions_into;
    const char *reject_limit;
    bool dry_run;
};

struct Outcome {
    WriteCounts written{};
    uint64 closed = 0;
    uint64 unchanged = 0;
    uint64 rejected = 0;
    uint64 skipped = 0;
    std::optional<int64> batch = {};
};

// By name, or through SELECT *.
bool is_whole_rejects_table(const char *source, TupleDesc given, TupleDesc target)
{
    if (!is_replay(given, target))
        return false;
    for (int i = 0; i < target->natts; i++)
        if (!TupleDescAttr(target, i)->attisdropped &&
            find_column(given, column_name(target, i)) < 0)
            return OidIsValid(source_relation(source));
    return true;
}

class Merge {
public:
    Merge(const Arguments &arguments, LockBudget &locks);
    Outcome run();

private:
    Changes &find_changes(RowSource &source, Feed &feed, KeyList *missing);
    void apply(Changes &changes);

    const Arguments *arguments_;
    LockBudget *locks_;
    Target target_;
    RowSource *source_;
    Feed feed_;
    Vector<int> history_;
    Versions *versions_ = nullptr;
    // They keep the old rows' TOAST values, which new versions inherit.
    Vector<Snapshot> snapshots_;
    Outcome outcome_;
};

Merge::Merge(const Arguments &arguments, LockBudget &locks)
    : arguments_(&arguments), locks_(&locks), target_(arguments.target, arguments.key, locks),
      source_(open_source(arguments.source, locks)), feed_(*source_, target_, {}),
      history_(target_.columns_named(arguments.history, "history"))
{
    if (is_whole_rejects_table(arguments.source, source_->row_type(), target_.columns()))
        ereport(
            ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("cannot merge all the columns of a rejects table"),
            errdetail("It also has the columns that the feed lacked, and would overwrite them."),
            errhint("Give a query that selects the feed's columns from it."));
    for (const int column : history_) {
        feed_.require(column, "history");
        if (target_.key().contains(column))
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("column \"%s\" is in both key and history",
                           column_name(target_.columns(), column)));
    }
    if (!history_.empty() || arguments.close_missing ||
        arguments.versions.current_flag != nullptr ||
        Versions::are_implied(target_, feed_, arguments.versions))
        versions_ = make<Versions>(target_, feed_, arguments.versions);
}

Changes &Merge::find_changes(RowSource &source, Feed &feed, KeyList *missing)
{
    auto *changes = make<Changes>(target_, source, versions_);
    ChangeFinder finder(target_, feed, history_, versions_, *changes, missing);
    diff(target_, snapshots_.push_back(register_latest_snapshot()), feed,
         missing != nullptr ? DiffReads::all_members : DiffReads::one_member_per_key, finder);
    changes->finish();
    injection_point("compared");
    return *changes;
}

void Merge::apply(Changes &changes)
{
    Relation table = target_.table();
    RejectLog log(table, arguments_->exceptions_into, arguments_->reject_limit);
    if (!arguments_->dry_run)
        log.open(*locks_);
    if (changes.count() > 0) {
        // Given as a list, the constraints are not checked against the table's own rows.
        Constraints constraints = constraints_of(table, table);
        if (const auto bound = bound_of(table, table))
            constraints.push_back(*bound);
        ChangeWriter writer(target_, feed_.attributes(), versions_, changes, log);
        changes.rewind(Changes::Reader::checker);
        Checker(changes, table, {.duplicates = DuplicateRule::reject_all, .only = &constraints},
                *locks_)
            .run(writer);
        log.enforce_limit(feed_.count());
        progress::phase(progress::Phase::writing);
        outcome_.written = writer.run();
        log.enforce_limit(feed_.count());
    }
    log.save(*locks_);

    const WriteCounts &written = outcome_.written;
    outcome_.unchanged = feed_.count() - changes.count();
    outcome_.rejected = log.count();
    outcome_.skipped =
        changes.count() - log.count() - written.inserted - written.updated - written.versioned;
    outcome_.batch = log.batch();
}

// Other writers are not locked out. If one changes a row first, the changes are compared again.
Outcome Merge::run()
{
    KeyList missing(target_);
    Changes *changes =
        &find_changes(*source_, feed_, arguments_->close_missing ? &missing : nullptr);
    if (arguments_->close_missing)
        outcome_.closed = versions_->close_all(missing);
    missing.close();

    for (int round = 1;; round++) {
        ErrorData *error = try_in_subtransaction([&] { apply(*changes); });
        if (error == nullptr)
            break;
        if (error->sqlerrcode != ERRCODE_T_R_SERIALIZATION_FAILURE || IsolationUsesXactSnapshot() ||
            round == most_rounds)
            ReThrowError(error);
        Changes &outdated = *changes;
        outdated.rewind(Changes::Reader::feed);
        changes = &find_changes(outdated, *make<Feed>(outdated, target_, Feed::Options{}), nullptr);
        outdated.close();
    }

    changes->close();
    for (Snapshot snapshot : snapshots_)
        UnregisterSnapshot(snapshot);
    source_->close();
    target_.close();
    return outcome_;
}

// Runs on one table, or on partitions of one, take turns until they commit.
Outcome merge(const Arguments &arguments)
{
    LockBudget locks = LockBudget::from_setting();
    locks.take_turn(llast_oid(self_and_ancestors(arguments.target)));
    return make<Merge>(arguments, locks)->run();
}

} // namespace

RESTOCK_FUNCTION(merge_dimension)
{
    const Arguments arguments{
        .target = relation_arg(fcinfo, 0),
        .source = text_arg(fcinfo, 1),
        .key = required_arg(fcinfo, 2),
        .history = required_arg(fcinfo, 3),
        .versions = {DatumGetTimestampTz(required_arg(fcinfo, 4)), optional_text_arg(fcinfo, 5),
                     optional_text_arg(fcinfo, 6), optional_text_arg(fcinfo, 7)},
        .close_missing = choice_arg(fcinfo, 8, {"keep", "close"}) == 1,
        .exceptions_into = optional_text_arg(fcinfo, 9),
        .reject_limit = text_arg(fcinfo, 10),
        .dry_run = bool_arg(fcinfo, 11),
    };
    require_writable("restock.merge_dimension()");
    Target::require_rights(arguments.target);
    require_privilege(arguments.target, ACL_INSERT);
    progress::begin(progress::Call::merge_dimension, arguments.target);
    Outcome outcome;
    if (arguments.dry_run)
        run_and_roll_back([&] { outcome = merge(arguments); });
    else
        outcome = merge(arguments);
    progress::end();

    return_row(fcinfo, {outcome.written.inserted, outcome.written.updated,
                        outcome.written.versioned, outcome.closed, outcome.unchanged,
                        outcome.rejected, outcome.batch, outcome.skipped});
    return 0;
}

} // namespace restock::dimension
