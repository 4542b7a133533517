#include "rewrite/coverage.h"

#include "mview/compute.h"
#include "pg/catalog.h"
#include "rewrite/settings.h"

extern "C" {
#include "utils/typcache.h"
}

namespace restock::rewrite {
namespace {

double pages_of(const List *tables)
{
    double pages = 0;
    for (const Oid table : each_oid(tables)) {
        HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
        if (HeapTupleIsValid(row)) {
            pages += form_of<Form_pg_class>(row)->relpages;
            ReleaseSysCache(row);
        }
    }
    return pages;
}

class Surveyor {
public:
    Surveyor(const Match &match, const Freshness &freshness)
        : match_(match), view_(*match.view), freshness_(freshness), survey_(freshness.survey)
    {
    }

    Coverage run()
    {
        for (size_t i = 0; i < survey_.parts.size(); i++)
            flaws_.push_back(flaw_of(i));
        share_flaws_with_default();
        for (size_t i = 0; i < survey_.parts.size(); i++)
            count(survey_.parts[i], flaws_[i]);
        if (coverage_.view_leaves == NIL)
            coverage_.refusal = {coverage_.why_partial != nullptr
                                     ? coverage_.why_partial
                                     : "the view has no partition for the rows of its fact table"};
        else if (survey_.layout.has_value())
            add_fact_leaves(*survey_.layout);
        coverage_.pages = pages_of(coverage_.view_leaves) + pages_of(coverage_.fact_leaves);
        return coverage_;
    }

private:
    static const char *why_not_fresh(const PartSurvey &part)
    {
        if (part.staleness == Staleness::considered_fresh && integrity() == Integrity::enforced)
            return "the view is only considered fresh: verify it with restock.consider_fresh(), or "
                   "set restock.query_rewrite_integrity to trusted";
        if (part.staleness >= Staleness::stale && integrity() != Integrity::stale_tolerated)
            return psprintf("the view is stale (%s): refresh it", part.reason);
        return nullptr;
    }

    const char *why_lossy(const PartSurvey &part) const
    {
        const KeyedJoins &joins = freshness_.joins;
        const JoinSet lossy = view_.pairing.extra_joins() &
                              ~joins.lossless(part.was_recorded ? part.matched_joins : ~JoinSet{0},
                                              integrity() != Integrity::enforced);
        if (lossy == 0)
            return nullptr;
        const size_t table = std::countr_zero(lossy);
        const char *key = freshness_.key_names[table];
        const char *cure =
            (joins.keyed & join_bit(table)) == 0
                ? "give the join a foreign key on NOT NULL columns"
                : psprintf((joins.validated & join_bit(table)) == 0
                               ? "validate the foreign key \"%s\", or declare it with "
                                 "restock.rely() and use the trusted level"
                               : "no refresh has seen a match for every row under the foreign key "
                                 "\"%s\", so mend the rows and refresh, or declare it with "
                                 "restock.rely() and use the trusted level",
                           key);
        return psprintf(
            "the view joins \"%s\", which the query does not, and may have lost rows: %s",
            get_rel_name(survey_.definition.tables[table].relid), cure);
    }

    const char *flaw_of(size_t number) const
    {
        const PartSurvey &part = survey_.parts[number];
        if (freshness_.may_hold_history[number] ||
            (survey_.layout.has_value() && part.part.pieces.empty()))
            return "the view keeps history, of which the fact table has no detail";
        if (const char *why = why_not_fresh(part))
            return why;
        const bool is_empty = !part.was_recorded && part.staleness == Staleness::fresh;
        if (match_.set->needs_recorded_groupings && !part.groupings.has_value() && !is_empty)
            return "no refresh has recorded which rows are subtotals: refresh the view completely, "
                   "or add GROUPING() of all its keys as a column";
        return why_lossy(part);
    }

    // Until a missing partition is made, the default one's constraint claims its keys.
    void share_flaws_with_default()
    {
        const char *missing = nullptr;
        for (size_t i = 0; i < survey_.parts.size(); i++)
            if (survey_.parts[i].is_new && flaws_[i] != nullptr)
                missing = flaws_[i];
        for (size_t i = 0; missing != nullptr && i < survey_.parts.size(); i++)
            if (survey_.parts[i].part.bound->is_default)
                flaws_[i] = missing;
    }

    void count(const PartSurvey &part, const char *flaw)
    {
        if (flaw == nullptr) {
            coverage_.parts_used += part.is_new ? 0 : 1;
            for (const Oid leaf : part.part.leaves)
                coverage_.view_leaves = lappend_oid(coverage_.view_leaves, leaf);
        } else if (!survey_.layout.has_value() || !part.part.pieces.empty()) {
            coverage_.parts_left_out++;
            if (coverage_.why_partial == nullptr)
                coverage_.why_partial = flaw;
        }
    }

    void add_fact_leaves(const Layout &layout)
    {
        Vector<bool> is_read;
        is_read.resize(layout.pieces.size());
        for (const size_t piece : freshness_.stray_pieces)
            is_read[piece] = true;
        for (size_t i = 0; i < survey_.parts.size(); i++)
            for (const size_t piece : survey_.parts[i].part.pieces)
                is_read[piece] |= flaws_[i] != nullptr;
        for (size_t piece = 0; piece < is_read.size(); piece++)
            for (const Oid leaf : layout.pieces[piece].leaves)
                if (is_read[piece])
                    coverage_.fact_leaves = lappend_oid(coverage_.fact_leaves, leaf);
        if (coverage_.fact_leaves == NIL)
            return;
        if (coverage_.why_partial == nullptr)
            coverage_.why_partial = "the view has no partition for some rows";

        List *shared = NIL;
        for (size_t i = 0; i < survey_.parts.size(); i++) {
            const Part &part = survey_.parts[i].part;
            if (flaws_[i] == nullptr && OidIsValid(part.relid) &&
                std::ranges::any_of(part.pieces, [&](size_t piece) { return is_read[piece]; }))
                shared = lappend(shared, condition_for(survey_.mview.table, part.bound));
        }
        if (shared != NIL)
            coverage_.overlap = on_query_tables(
                as_node(list_length(shared) > 1 ? make_orclause(shared) : linitial(shared)));
        if (!can_group_fact_rows())
            coverage_.refusal = {coverage_.why_partial};
    }

    // A week that straddles two months has rows in a partition of the fact that feeds another too.
    Node *on_query_tables(Node *constraint)
    {
        return replace_nodes(constraint, [&](Node *node) -> Node * {
            if (!IsA(node, Var))
                return nullptr;
            const auto *column =
                std::ranges::find_if(view_.columns, [&](const PairedView::Column &other) {
                    return other.stored->number == castNode(Var, node)->varattno;
                });
            if (column->flaw != nullptr || !view_.pairing.query_has_tables_of(column->value))
                coverage_.refusal = {coverage_.why_partial};
            return column->value;
        });
    }

    bool can_group_fact_rows() const
    {
        return view_.summary.has_detail_rows ||
               std::ranges::all_of(match_.columns, [](const auto *column) {
                   return column->stored->aggregates ||
                          OidIsValid(
                              lookup_type_cache(exprType(column->value), TYPECACHE_EQ_OPR)->eq_opr);
               });
    }

    const Match &match_;
    const PairedView &view_;
    const Freshness &freshness_;
    const Survey &survey_;
    Vector<const char *> flaws_; // for each part: why it cannot be used, or nullptr
    Coverage coverage_;
};

} // namespace

Coverage find_coverage(const Match &match, const Freshness &freshness)
{
    return Surveyor(match, freshness).run();
}

} // namespace restock::rewrite
