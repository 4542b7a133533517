#include "rewrite/candidates.h"

#include "mview/definition.h"
#include "mview/watches.h"
#include "pg/subtransaction.h"
#include "rewrite/settings.h"

extern "C" {
#include "utils/inval.h"
}

namespace restock::rewrite {
namespace {

bool may_execute_functions_in(Node *node)
{
    return !check_functions_in_node(
        node, [](Oid function, void *) { return !may_execute(function); }, nullptr);
}

bool is_worth_matching(const Query *level, const Block &block)
{
    return is_grouped(level) || level->distinctClause != NIL || block.items.size() > 1;
}

// Validating a foreign key, or detaching a partition that one refers to, joins two tables under
// these names. The server gives no other sign: it uses plain SPI, as the caller. A user's query
// that looks the same only goes without rewrite. The checks of single rows lock those rows.
bool checks_foreign_key(const Query *statement)
{
    const auto is_named = [&](int position, const char *name) {
        return strcmp(list_nth_node(RangeTblEntry, statement->rtable, position)->eref->aliasname,
                      name) == 0;
    };
    return list_length(statement->rtable) == 3 && !is_grouped(statement) && is_named(0, "fk") &&
           is_named(1, "pk");
}

struct Views {
    Vector<int32> tracked;
    Vector<int32> all; // the others only for an explanation
};

void add_views_of(Oid table, bool thorough, Views &views)
{
    const auto add = [&](int32 view) {
        if (!views.all.contains(view))
            views.all.push_back(view);
    };
    for (const int32 view : views_watching(table))
        add(views.tracked.push_back(view));
    if (thorough)
        for (const Mview &mview : all_mviews())
            if (tables_named_by(mview).contains(table))
                add(mview.id);
}

// Also inside the subqueries of FROM and WITH, which may be merged into the level.
void add_views_of(const Query *level, bool thorough, Views &views)
{
    check_stack_depth();
    for (const RangeTblEntry *entry : each<RangeTblEntry>(level->rtable)) {
        if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW)
            add_views_of(entry->relid, thorough, views);
        else if (entry->rtekind == RTE_SUBQUERY && !is_grouped(entry->subquery))
            add_views_of(entry->subquery, thorough, views);
    }
    for (const CommonTableExpr *with : each<CommonTableExpr>(level->cteList))
        if (!is_grouped(castNode(Query, with->ctequery)))
            add_views_of(castNode(Query, with->ctequery), thorough, views);
}

class Finder {
public:
    Finder(ParamListInfo parameters, Snapshot snapshot, bool thorough)
        : planner_(makeNode(PlannerGlobal)), snapshot_(snapshot), thorough_(thorough)
    {
        planner_->boundParams = parameters;
    }

    Candidates find(Query *statement)
    {
        Vector<Views> views; // for each level
        bool any = false;
        for_each_level(statement, [&](Query *level) {
            Views &found = views.push_back({});
            if (level->commandType == CMD_SELECT && level->setOperations == nullptr)
                add_views_of(level, thorough_, found);
            any |= !found.all.empty();
        });
        if (!any)
            return result_;

        off_ = why_off(statement);
        if (off_ != nullptr && !thorough_)
            return result_;
        result_.statement = compat::copy_node(statement);
        Mark marks = 0;
        for_each_level(result_.statement, [&](Query *level) { level->queryId = ++marks; });
        for_each_level(result_.statement,
                       [&](Query *level) { add_level(level, views[level->queryId - 1]); });
        std::sort(result_.all.begin(), result_.all.end(),
                  [](const Candidate &a, const Candidate &b) {
                      const auto rank = [](const Candidate &c) {
                          return std::tuple(c.level, static_cast<bool>(c.refusal), c.coverage.pages,
                                            c.match.regroups, c.summary->mview.id);
                      };
                      return rank(a) < rank(b);
                  });
        result_.inlined_functions = planner_->invalItems;
        return result_;
    }

private:
    template <typename Visit>
    static void for_each_level(Query *statement, Visit &&visit)
    {
        for_each_node(as_node(statement), [&](Node *node) {
            if (IsA(node, Query))
                visit(castNode(Query, node));
        });
    }

    // The planner may discard a subquery, or a column of one, and never fold its constants.
    const char *take_level_apart(const Query *level, Block &block) const
    {
        if (level == result_.statement)
            return take_apart(level, planner_, block);
        const char *phrase = nullptr;
        const ErrorData *error =
            try_in_subtransaction([&] { phrase = take_apart(level, planner_, block); });
        return error != nullptr ? psprintf("has a constant that fails: %s", error->message)
                                : phrase;
    }

    void add_level(Query *level, const Views &views)
    {
        if (views.all.empty())
            return;
        auto *block = make<Block>();
        const char *obstacle = off_;
        if (obstacle == nullptr) {
            if (const char *phrase = take_level_apart(level, *block))
                obstacle = psprintf("the query %s", phrase);
            else if (!is_worth_matching(level, *block))
                obstacle = "the query neither groups nor joins";
        }
        if (obstacle != nullptr && !thorough_)
            return;
        for (const int32 view : views.all) {
            const Summary *summary = summary_of(view);
            if (summary == nullptr)
                continue;
            Candidate candidate{
                level->queryId, is_grouped(level), summary, {obstacle}, {}, nullptr, {}};
            if (!candidate.refusal && !views.tracked.contains(view))
                candidate.refusal = {"changes to the view's tables are not tracked: refresh it, "
                                     "and see restock.explain_mview()"};
            if (!candidate.refusal)
                examine(candidate, *block);
            if (!candidate.refusal || thorough_)
                result_.all.push_back(candidate);
        }
    }

    void examine(Candidate &candidate, const Block &block)
    {
        const Summary &summary = *candidate.summary;
        candidate.refusal = {summary.obstacle};
        result_.is_transient |= summary.obstacle == locked_out;
        if (!candidate.refusal)
            candidate.refusal = (candidate.match = match_view(summary, block)).refusal;
        if (candidate.refusal)
            return;

        // Without the view, the query would neither wait for a refresh nor hold one up.
        if (ConditionalLockRelationOid(summary.mview.table, AccessShareLock)) {
            candidate.refusal = cover(candidate);
            if (candidate.refusal)
                UnlockRelationOid(summary.mview.table, AccessShareLock);
        } else {
            candidate.refusal = {locked_out};
        }
        result_.is_transient |= candidate.refusal || candidate.coverage.fact_leaves != NIL;
    }

    Reason cover(Candidate &candidate) const
    {
        const Summary &summary = *candidate.summary;
        if (const char *why = why_unavailable(summary, snapshot_))
            return {why};
        const Freshness &freshness = freshness_of(summary.mview, snapshot_, Scrutiny::for_planning);
        if (freshness.obstacle != nullptr)
            return {freshness.obstacle};
        if (!summary.describes(freshness.survey))
            return {"the view was altered just now"};
        candidate.freshness = &freshness;
        candidate.coverage = find_coverage(candidate.match, freshness);
        return candidate.coverage.refusal;
    }

    PlannerGlobal *planner_;
    Snapshot snapshot_;
    bool thorough_;
    const char *off_ = nullptr;
    Candidates result_;
};

} // namespace

bool is_trivial(const Query *statement)
{
    return !statement->hasSubLinks && statement->cteList == NIL && !is_grouped(statement) &&
           statement->distinctClause == NIL &&
           (statement->rtable == NIL ||
            (list_length(statement->rtable) == 1 &&
             linitial_node(RangeTblEntry, statement->rtable)->rtekind != RTE_SUBQUERY));
}

const char *why_off(Query *statement)
{
    if (!enabled_setting)
        return "restock.query_rewrite is off";
    if (IsolationIsSerializable())
        return "a serializable transaction must read the tables themselves";
    // A refresh above all must not be answered from a view.
    if (InSecurityRestrictedOperation() || IsInParallelMode())
        return "nothing is rewritten inside a refresh, a maintenance command or a parallel query";
    if (checks_foreign_key(statement))
        return "the check of a foreign key must read the tables themselves";
    const char *why = nullptr;
    for_each_node(as_node(statement), [&](Node *node) {
        if (IsA(node, Query) && castNode(Query, node)->rowMarks != NIL)
            why = "the query locks rows";
        else if (!may_execute_functions_in(node))
            why = "the current role may not execute one of the query's functions";
    });
    return why;
}

const char *why_unavailable(const Summary &summary, Snapshot snapshot)
{
    // A table's owner decides what it holds, and can have code run by whoever plans a scan of it.
    const Oid owner = owner_of(summary.mview.table);
    const Oid fact = summary.block.items[summary.fact].entry->relid;
    if (!OidIsValid(owner))
        return "the view was dropped";
    if (!has_privs_of_role(owner, owner_of(fact)) && !has_privs_of_role(owner, GetUserId()))
        return psprintf("the view belongs neither to the owner of \"%s\" nor to the current role: "
                        "change its owner",
                        get_rel_name(fact));
    for (const TransactionId writer : summary.constraint_writers)
        if (XidInMVCCSnapshot(writer, snapshot) && !TransactionIdIsCurrentTransactionId(writer))
            return "a constraint of the view's tables is newer than the query's snapshot";
    return nullptr;
}

Candidates find_candidates(Query *statement, ParamListInfo parameters, Snapshot snapshot,
                           bool thorough)
{
    return Finder(parameters, snapshot, thorough).find(statement);
}

} // namespace restock::rewrite
