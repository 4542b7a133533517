#include "rewrite/guard.h"

#include "rewrite/settings.h"

extern "C" {
#include "common/hashfn.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
}

namespace restock::rewrite {
namespace {

// A guard is a list of nodes, so that the plan cache copies it. It ends with two for each view: its
// id and its digest.
enum GuardField { statement_field, options_field, first_view_field };

uint64 digest_of(const Summary &summary, const Freshness &freshness)
{
    return hash_combine64(hash_combine64(freshness.digest, summary.hash_session_settings()),
                          integrity_setting);
}

// The leaves of the fact that the plan reads, or reads the view in place of.
Vector<Oid> facts_behind(const PlannedStmt *plan, const Survey &survey)
{
    Vector<Oid> read;
    for (const Oid table : each_oid(plan->relationOids))
        read.push_back(table);
    std::sort(read.begin(), read.end());
    const auto is_read = [&](Oid table) {
        return std::binary_search(read.begin(), read.end(), table);
    };
    Vector<Oid> facts;
    for (const PartSurvey &part : survey.parts) {
        const bool reads_part = std::ranges::any_of(part.part.leaves, is_read);
        for (const Source &source : part.sources)
            if (source.role == Source::Role::fact && (reads_part || is_read(source.leaf)))
                facts.push_back(source.leaf);
    }
    std::sort(facts.begin(), facts.end());
    facts.resize(std::unique(facts.begin(), facts.end()) - facts.begin());
    return facts;
}

// The query as written would lock the table, which keeps an exchange or TRUNCATE from showing to a
// transaction that has read the old rows. As an entry, it is locked for each run of a cached plan.
void lock_as_entry(PlannedStmt *plan, Oid table, int position)
{
    LockRelationOid(table, AccessShareLock);
    if (!relation_exists(table))
        return;
    RangeTblEntry *entry = rt_fetch(position, plan->rtable);
    entry->rtekind = RTE_RELATION;
    entry->relid = table;
    entry->relkind = get_rel_relkind(table);
    entry->rellockmode = AccessShareLock;
    plan->relationOids = lappend_oid(plan->relationOids, table);
}

bool view_holds(int32 id, uint64 digest, Snapshot snapshot)
{
    const Summary *summary = summary_of(id);
    if (summary == nullptr || summary->obstacle != nullptr ||
        why_unavailable(*summary, snapshot) != nullptr)
        return false;
    const Freshness &freshness = freshness_of(summary->mview, snapshot, Scrutiny::for_execution);
    return freshness.obstacle == nullptr && digest_of(*summary, freshness) == digest;
}

} // namespace

void add_guard(const Choice &choice, const Request &request)
{
    PlannedStmt *plan = choice.plan;
    int spare = choice.first_spare_entry;
    List *guard = list_make2(request.statement, makeInteger(request.cursor_options));
    for (const Candidate *candidate : choice.used) {
        const Summary &summary = *candidate->summary;
        for (const Oid fact : facts_behind(plan, candidate->freshness->survey))
            lock_as_entry(plan, fact, spare++);
        // The match rests on their keys and constraints.
        for (const Item &item : summary.block.items)
            plan->relationOids = lappend_oid(plan->relationOids, item.entry->relid);
        const uint64 digest = digest_of(summary, *candidate->freshness);
        guard = lappend(guard, makeInteger(summary.mview.id));
        guard = lappend(guard, make_int8(static_cast<int64>(digest)));
    }
    // The executor ignores such an entry, and the field is not passed to parallel workers.
    RangeTblEntry *entry = make_entry(RTE_RESULT, "restock guard");
    entry->values_lists = guard;
    plan->rtable = lappend(plan->rtable, entry);
    plan->dependsOnRole = true;
}

const List *guard_of(const PlannedStmt *plan)
{
    const RangeTblEntry *last =
        plan->rtable != NIL ? llast_node(RangeTblEntry, plan->rtable) : nullptr;
    return last != nullptr && last->rtekind == RTE_RESULT ? last->values_lists : NIL;
}

bool guard_holds(const List *guard, Snapshot snapshot)
{
    bool holds = false;
    in_scratch_context("pg_restock guard", [&] {
        holds = why_off(list_nth_node(Query, guard, statement_field)) == nullptr;
        for (int i = first_view_field; holds && i < list_length(guard); i += 2)
            holds = view_holds(intVal(list_nth(guard, i)),
                               DatumGetUInt64(list_nth_node(Const, guard, i + 1)->constvalue),
                               snapshot);
    });
    return holds;
}

Request request_of(const List *guard, const QueryDesc *execution)
{
    Query *statement = compat::copy_node(list_nth_node(Query, guard, statement_field));
    AcquireRewriteLocks(statement, true, false);
    return {statement, execution->sourceText, intVal(list_nth(guard, options_field)),
            execution->params};
}

} // namespace restock::rewrite
